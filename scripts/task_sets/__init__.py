"""The parts of `scripts/task_set.py`. They need only the standard library."""
