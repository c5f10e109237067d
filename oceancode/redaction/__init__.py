"""Hides keys and other secrets. Requests, the log, the events and saved output go through this."""

from oceancode.redaction.secrets import KEY_HIDDEN, SHORTEST_KEY, Secrets, SecretSource, all_text
from oceancode.redaction.stream import RedactedStream

__all__ = ["KEY_HIDDEN", "SHORTEST_KEY", "RedactedStream", "SecretSource", "Secrets", "all_text"]
