"""Runs a diagram: routes a prompt to its mode, and walks a script's steps, checks and fan-outs."""
