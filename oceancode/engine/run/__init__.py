"""A run: its tree of agents, its limits and its result, and the queue in which prompts wait."""
