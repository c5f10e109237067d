"""Keeps git from printing a file that may not be read, though its history has the content."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.sandbox.fence import literal


def attributes_file(root: Path, unreadable: Sequence[str], folder: Path) -> Path:
    """Write the user's own attributes, and then lines that make these files count as binary."""
    top, lines = f"{literal(root.resolve())}/", []
    for pattern in (each.removeprefix(top) for each in unreadable if each.startswith(top)):
        # To git a `*` stays within one name, and `**` does not.
        deep = re.sub(r"(^|/)\*+(?=[^/*])", r"\1**/*", re.sub(r"(^|/)\*+/", r"\1**/", pattern))
        word = re.sub(r"\s", "?", deep)
        lines += [f"/{word} -diff\n", f"/{word}/** -diff\n"]
    handle, name = tempfile.mkstemp(prefix=".gitattributes-", dir=folder)
    with os.fdopen(handle, "wb") as file:
        file.write(_users_own(root) + b"\n" + os.fsencode("".join(lines)))
    return Path(name)


def _users_own(root: Path) -> bytes:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/attributes")
    asking = ["git", "config", "--path", "--default", str(usual), "core.attributesFile"]
    with suppress(OSError, subprocess.SubprocessError):
        told = subprocess.run(asking, cwd=root, capture_output=True, check=True, timeout=10)
        return (root / os.fsdecode(told.stdout.removesuffix(b"\n"))).read_bytes()
    return b""
