"""Models are shown marks in place of keys and of text that is too long. None may reach a file."""

import re
from collections import Counter
from collections.abc import Iterator

from oceancode.engine.services.real_keys import with_real_keys
from oceancode.errors import ToolError
from oceancode.redaction import KEY_HIDDEN
from oceancode.session.session import Session

_LEFT_OUT = (
    r"\[… [\d,]+ (?:characters left out …\]|bytes left out;|more lines …\])"
    r"|\[[\d,]+ (?:earlier lines|messages) left out\]"
    r"|\[(?:Folded|Too long to show whole); `recall` searches"
    r"|\[this part of the session is missing from the disk\]"
    r"|\[The rest is left out; read the file for it\.\]"
    r"|\[Lines \d+-\d+(?: of \d+)?\. Go on with offset=\d+\.\]"
    r"|\[Cut at \d+ characters: line \d"
    r"|\[\.\.\. omitted end of long line\]|\[… line cut …\]"
)
_CUT_LINE = 2000
"""A line that is this long, and then has an ellipsis, was cut by the read tool."""


class StandIns:
    """The marks in the arguments of one tool call."""

    def __init__(self, session: Session, arguments: object) -> None:
        self._session = session
        self.found = self._marks(arguments)
        """The marks that the tool has not yet dealt with."""

    def refuse_any(self) -> None:
        if self.found:
            raise _refusal(min(self.found))

    def real_text(self, text: str, current: str) -> str:
        """Put the hidden keys back into `text`, and refuse any mark that `current` lacks."""
        real = with_real_keys(text, current, self._session.secrets)
        if (marks := self._marks(real)) and (gained := marks - self._marks(current)):
            raise _refusal(min(gained))
        self.found.clear()
        return real

    def _marks(self, value: object) -> Counter[str]:
        session = self._session
        return _marks(value, of_keys=session.state.may_hold_stand_ins or session.secrets.has_hidden)


def _marks(value: object, *, of_keys: bool) -> Counter[str]:
    """Count the marks in a text, or anywhere in a call's arguments."""
    found: Counter[str] = Counter()
    for text in _texts(value):
        if "[" in text:  # Most arguments need no closer look.
            found.update(re.findall(_LEFT_OUT, text))
            found.update([KEY_HIDDEN] * text.count(KEY_HIDDEN) * of_keys)
        if "…" in text:
            lines = text.splitlines()
            found.update(each[-20:] for each in lines if each[-1:] == "…" and len(each) > _CUT_LINE)
    return found


def _refusal(mark: str) -> ToolError:
    what = "a secret that you cannot see" if mark.startswith(KEY_HIDDEN) else "text that was cut"
    return ToolError(
        f"Refused: `{mark}` is what you were shown in place of {what}, and writing it would "
        "destroy the real text. Make smaller edits that leave that part alone. If you mean these "
        "very characters, have a command join them from two pieces."
    )


def _texts(value: object) -> Iterator[str]:
    values = [value]
    for each in values:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            values += each.values() if isinstance(each, dict) else each
