"""Some servers leave a model's thinking in its text, between tags."""

from collections.abc import Iterator

from oceancode import TextDelta, ThinkingDelta

_OPEN, _CLOSE = "<think>", "</think>"


class Content:
    """This class tells a leading `<think>` block from the text, wherever the chunks are cut."""

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""

    def split(self, text: str) -> Iterator[TextDelta | ThinkingDelta]:
        text, self._held = self._held + text, ""
        if self._state == "start":
            start = text.lstrip()
            if start.startswith(_OPEN):
                self._state, text = "thinking", start.removeprefix(_OPEN)
            elif _OPEN.startswith(start):
                self._held = text
                return
            else:
                self._state = "text"
        if self._state == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._state = "gap"
            elif (tag := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[tag:]):
                thought, self._held = thought[:tag], thought[tag:]
            if thought:
                yield ThinkingDelta(thought)
        if self._state == "gap" and (text := text.lstrip()):
            self._state = "text"
        if text:
            yield TextDelta(text)

    def rest(self) -> Iterator[TextDelta | ThinkingDelta]:
        if self._held.strip():
            yield (ThinkingDelta if self._state == "thinking" else TextDelta)(self._held)


def unopened_thinking(text: str) -> tuple[str, str] | None:
    """Split a whole text into thinking and answer, if the chat template wrote the opening tag."""
    thought, closed, answer = text.partition(_CLOSE)
    is_quoted = thought.count("`") % 2 or (thought[-1:] in ("'", '"') and thought[-1] == answer[:1])
    return (thought, answer.lstrip()) if closed and _OPEN not in thought and not is_quoted else None
