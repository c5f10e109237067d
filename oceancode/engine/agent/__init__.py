"""One agent and its steps: requests, cuts and tool calls. It sees a `Spawner`, not the tree."""
