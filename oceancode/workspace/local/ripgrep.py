"""Finds ripgrep, and runs it over a folder for a bounded time and amount of output."""

import asyncio
import functools
import os
import re
import shutil
import subprocess
import sysconfig
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from subprocess import DEVNULL, PIPE

from oceancode.errors import ToolError
from oceancode.workspace.backend import Found, Listing
from oceancode.workspace.local.search_scope import scope_of

LONGEST_LINE = 300
MOST_BYTES = 16 * 2**20
MOST_NAMED = 400_000
"""This many characters of paths fit on a command line everywhere."""

_WALK = ("--no-config", "--hidden", "--glob=!.git", "--no-messages")
_LINES = (
    *("--null", "--line-number", "--with-filename", "--no-heading", "--crlf"),
    *(f"--max-columns={LONGEST_LINE}", "--max-columns-preview"),
)


def find() -> str | None:
    """Find a ripgrep that runs. Our own comes first: that on the PATH may be old, or a shim."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    own = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    # A relative entry would let a project supply the program.
    folders = dict.fromkeys([*own, *filter(os.path.isabs, os.get_exec_path())])
    found = filter(None, (shutil.which("rg", path=folder) for folder in folders))
    return next(filter(_runs, found), None)


def _runs(rg: str) -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.check_output(
            [rg, "--version"], stdin=DEVNULL, stderr=DEVNULL, env=_environment(), timeout=5
        )
        return answer.startswith(b"ripgrep")
    return False


def _environment() -> dict[str, str]:
    """Return the variables that lead to the user's own ignore rules."""
    return {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}


program = functools.cache(find)


async def list_files(folder: Path, root: Path, seconds: float) -> Listing:
    output, cut_short = await _run(folder, root, ["--files", "--null"], seconds)
    skipped = len(str(folder).rstrip("/")) + 1
    paths = dict.fromkeys(os.fsdecode(output).split("\0")[:-1])
    return Listing([path[skipped:] for path in paths], cut_short)


async def search(path: Path, root: Path, pattern: str, seconds: float) -> Found:
    output, cut_short = await _run(path, root, [*_LINES, f"--regexp={pattern}"], seconds)
    return Found(await asyncio.to_thread(_by_file, output, path), cut_short)


def _by_file(output: bytes, start: Path) -> dict[Path, list[tuple[int, str]]]:
    # A tracked file in an ignored folder is met twice if that folder is the one searched.
    found: dict[bytes, dict[int, str]] = {}
    # Remarks on binary files have no NUL, and the project's own path may hold a line end.
    match = rb"(?m)^(%b[^\0\n]*)\0(\d+):(.*?)\r?\n" % re.escape(os.fsencode(start))
    for name, number, line in re.findall(match, output):
        found.setdefault(name, {})[int(number)] = line.decode(errors="replace")
    return {Path(os.fsdecode(name)): list(lines.items()) for name, lines in found.items()}


async def _run(path: Path, root: Path, options: list[str], seconds: float) -> tuple[bytes, str]:
    """Return ripgrep's output, and why it was cut short if it was.

    ripgrep runs outside the sandbox, so `options` must be ours and `path` must be permitted.
    """
    scope = await scope_of(path, root.resolve())
    sizes = accumulate(len(os.fsencode(name)) + 10 for name in scope.tracked)
    named = [name for name, size in zip(scope.tracked, sizes, strict=True) if size < MOST_NAMED]
    child = await _start([*_WALK, *scope.options, *options, "--", str(path), *named], scope.top)
    assert child.stdout and child.stderr
    output, cut_short = bytearray(), ""
    complaint = asyncio.ensure_future(child.stderr.read())
    try:
        async with asyncio.timeout(seconds):
            while len(output) < MOST_BYTES and (chunk := await child.stdout.read(2**16)):
                output += chunk
            if len(output) < MOST_BYTES:
                await child.wait()
            else:
                cut_short = "it found too much"
    except TimeoutError:
        cut_short = f"it took over {seconds:g} s"
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
        await child.stdout.read()
        await child.wait()
    message = (await complaint).decode(errors="replace").strip()
    if child.returncode not in (0, 1, 2) and not cut_short:
        raise ToolError(
            f"the search failed: {program()} exited {child.returncode} "
            f"({message[:500] or 'with no message'}); use grep or find in bash"
        )
    if len(named) < len(scope.tracked):
        cut_short = cut_short or "too many tracked files are git-ignored"
    if child.returncode == 2 and message and not output:
        # What follows is advice on options, which the model cannot pass.
        raise ToolError(message.removeprefix("rg: ").partition("\n\nConsider ")[0][:2000])
    return bytes(output), cut_short


async def _start(arguments: list[str], cwd: Path) -> asyncio.subprocess.Process:
    if not (rg := program()):
        raise ToolError(
            "no working ripgrep is installed; the user can get it with `apt install ripgrep`, "
            "`apk add ripgrep` or `brew install ripgrep`. Until then, use grep -r and find in bash"
        )
    try:
        return await asyncio.create_subprocess_exec(
            rg,
            *arguments,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            cwd=cwd,
            env=_environment(),
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"the search could not start: {error}") from None
