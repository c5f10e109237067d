"""Takes in the variables that a SessionStart hook has written to `CLAUDE_ENV_FILE`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from oceancode_claude_formats.hooks.handlers import usual_shell
from oceancode_claude_formats.hooks.programs import Programs
from oceancode_claude_formats.hooks.sandboxed import Sandboxed

_MARK = "\0\0"
_SCRIPT = r'/usr/bin/env -0; . "$1" >/dev/null; printf "\0"; /usr/bin/env -0'
_OF_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD", "PS1", "OCEANCODE_SHELL")
_SECONDS = 30


async def exported(
    programs: Programs | Sandboxed, file: Path, env: Mapping[str, str], cwd: Path
) -> tuple[dict[str, str], str]:
    """Return the variables, and what the shell complained of.

    The lines may be any shell code, such as `export PATH="$PATH:bin"`, so a shell reads them.
    """
    if not (file.is_file() and file.stat().st_size):
        return {}, ""
    argv = [usual_shell(), "-c", _SCRIPT, "CLAUDE_ENV_FILE", str(file)]
    output = await programs.run(argv, env, cwd, b"", _SECONDS)
    before, mark, after = output.stdout.partition(_MARK)
    if not mark:
        return {}, output.stderr or "it ends the shell"
    old = set(before.split("\0"))
    new = (entry.partition("=") for entry in after.split("\0") if entry and entry not in old)
    return {name: value for name, _, value in new if name not in _OF_THE_SHELL}, output.stderr
