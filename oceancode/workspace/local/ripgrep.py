"""Finds ripgrep, and runs it over a folder for a bounded time and amount of output."""

import asyncio
import functools
import os
import re
import shutil
import sysconfig
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from oceancode.errors import ToolError
from oceancode.workspace.backend import Found, Listing

LONGEST_LINE = 300
MOST_BYTES = 16 * 2**20

_WALK = ("--no-config", "--hidden", "--glob=!.git", "--no-require-git", "--no-messages")
_LINES = (
    *("--null", "--line-number", "--with-filename", "--no-heading", "--crlf"),
    *(f"--max-columns={LONGEST_LINE}", "--max-columns-preview"),
)


def find() -> str | None:
    """Find ripgrep. An isolated install, as by pipx or uv, leaves its own `rg` off the PATH."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    own = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    # A relative entry would let a project supply the program.
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return shutil.which("rg", path=folders) or shutil.which("rg", path=own)


program = functools.cache(find)


async def list_files(folder: Path, seconds: float) -> Listing:
    output, cut_short = await _run(folder, ["--files", "--null"], seconds)
    skipped = len(str(folder).rstrip("/")) + 1
    return Listing([path[skipped:] for path in os.fsdecode(output).split("\0")[:-1]], cut_short)


async def search(path: Path, pattern: str, seconds: float) -> Found:
    output, cut_short = await _run(path, [*_LINES, f"--regexp={pattern}"], seconds)
    return Found(await asyncio.to_thread(_by_file, output, path), cut_short)


def _by_file(output: bytes, start: Path) -> dict[Path, list[tuple[int, str]]]:
    found: dict[bytes, list[tuple[int, str]]] = {}
    # Remarks on binary files have no NUL, and the project's own path may hold a line end.
    match = rb"(?m)^(%b[^\0\n]*)\0(\d+):(.*?)\r?\n" % re.escape(os.fsencode(start))
    for name, number, line in re.findall(match, output):
        found.setdefault(name, []).append((int(number), line.decode(errors="replace")))
    return {Path(os.fsdecode(name)): lines for name, lines in found.items()}


async def _run(path: Path, options: list[str], seconds: float) -> tuple[bytes, str]:
    """Return ripgrep's output, and why it was cut short if it was.

    ripgrep runs outside the sandbox, so `options` must be ours and `path` must be permitted.
    """
    child = await _start([*_WALK, *options, "--", str(path)])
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
    if child.returncode == 2 and message and not output:
        # What follows is advice on options, which the model cannot pass.
        raise ToolError(message.removeprefix("rg: ").partition("\n\nConsider ")[0][:2000])
    return bytes(output), cut_short


async def _start(arguments: list[str]) -> asyncio.subprocess.Process:
    if not (rg := program()):
        raise ToolError(
            "ripgrep is not installed; the user can get it with `apt install ripgrep` or "
            "`brew install ripgrep`. Until then, use grep -r and find in bash"
        )
    # These two lead to the user's own ignore rules.
    env = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    try:
        return await asyncio.create_subprocess_exec(
            rg, *arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env=env, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"the search could not start: {error}") from None
