"""Runs a diagram's steps, for a script mode or for the `workflow` tool."""
