"""The `Workspace` through which tools act, its rules, its sandbox and its back end."""
