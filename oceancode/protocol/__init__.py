"""What passes between a host and its front ends: events, commands, queries and cards, as data."""
