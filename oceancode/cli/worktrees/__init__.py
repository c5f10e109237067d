"""`--worktree`, the question at its end, and `oceancode worktrees`."""
