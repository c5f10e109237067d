"""Git worktrees of a project, in which a session works on a branch of its own."""
