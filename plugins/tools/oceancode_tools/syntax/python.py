"""Python, by the parser of the Python that we run on. The project's own may be newer."""

import ast
import re
import sys
import warnings

from oceancode_tools.syntax import brackets
from oceancode_tools.syntax.fault import Fault

_NAME = "<edited file>"
_NEWER = {
    (3, 12): r"""(?i)\btype +\w+ *[=\[]|\b(?:def|class) +\w+ *\[|\b(?:r?f|fr)["']|f-string""",
    (3, 13): r"\b(?:type|def|class) +\w+ *\[",
    (3, 14): r"""(?i)\b(?:r?t|tr)["']|multiple exception types|\bexcept\*? [^(]+,""",
    (3, 15): r"\blazy +(?:import|from)\b|unpacking cannot be used in",
}
"""What each version added, as it shows in the line that an older one rejects, or in its message."""


def fault(text: str) -> Fault | None:
    # The parser's warnings about the file would otherwise reach the user's terminal.
    warnings.filterwarnings("ignore", module=_NAME)
    try:
        ast.parse(text, _NAME)
    except SyntaxError as error:
        if _may_be_newer(error, text):
            return brackets.fault("python", text)
        return Fault(error.lineno or 1, max(0, error.offset or 0), error.msg)
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


def _may_be_newer(error: SyntaxError, text: str) -> bool:
    if isinstance(error, IndentationError):
        return False
    line = "".join(text.split("\n")[(error.lineno or 1) - 1 :][:1])[:1000]
    newer = (pattern for version, pattern in _NEWER.items() if sys.version_info < version)
    return any(re.search(pattern, f"{line}\n{error.msg}") for pattern in newer)
