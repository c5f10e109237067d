"""The plugin system: the hooks, the specs that they return, and the registry of plugins."""
