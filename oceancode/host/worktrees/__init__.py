"""What sessions need of a worktree: its set-up, its lock, and a home for them when it goes."""
