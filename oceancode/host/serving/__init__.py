"""A session in a process of its own, to which front ends attach over a Unix socket."""
