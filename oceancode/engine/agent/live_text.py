"""Shows a model's words as they arrive, without a secret that is spread over several pieces."""

from typing import Literal

from oceancode.model.provider import TextDelta, ThinkingDelta
from oceancode.redaction import RedactedStream
from oceancode.session.session import Session

_Kind = Literal["text", "thinking"]


class LiveText:
    def __init__(self, session: Session, agent: str | None) -> None:
        """With no `agent`, nothing is shown."""
        self._session, self._agent = session, agent
        self._stream = RedactedStream(session.secrets)
        self._kind: _Kind = "text"

    def show(self, delta: TextDelta | ThinkingDelta) -> None:
        kind: _Kind = "text" if isinstance(delta, TextDelta) else "thinking"
        if kind != self._kind:
            self.flush()
            self._kind = kind
        self._emit(self._stream.add(delta.text))

    def flush(self) -> None:
        """Show what was held back."""
        self._emit(self._stream.end())

    def _emit(self, text: str) -> None:
        if text and self._agent:
            self._session.emit(
                {"type": "delta", "agent": self._agent, "kind": self._kind, "text": text}
            )
