"""The `monitor` tool, which runs a command and reports its matching lines as they come."""

from collections.abc import Callable
from itertools import islice

from oceancode import (
    Job,
    Json,
    Process,
    Tool,
    ToolContext,
    ToolError,
    is_failure,
    printable,
    terminal_text,
)
from oceancode_run_tools.arguments import non_blank
from oceancode_run_tools.jobs import started

LONGEST_LINE = 2000
LONGEST_PATTERN = 1000
MOST_BYTES_A_MINUTE = 20_000_000

_KEPT_OF_A_BURST = 30
_LONGEST_UNFINISHED = 2**16
_FLOODED = (
    f"Stopped, because the command printed over {MOST_BYTES_A_MINUTE // 10**6} MB in a minute. "
    "Filter its output, or send it to a file."
)

Matcher = Callable[[str], bool]


class Monitor(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        command = non_blank(arguments, "command")
        matches = _matcher(pattern) if (pattern := arguments.get("pattern")) else None
        process = await ctx.workspace.spawn(command)
        return started(_Watch(ctx, command, process, matches).job)


def _matcher(pattern: str) -> Matcher:
    """Return a function that tests a line against `pattern`.

    pydantic matches with Rust's engine, in linear time. With `re`, one bad line could stall the
    whole session.
    """
    if len(pattern) > LONGEST_PATTERN:
        raise ToolError(f"`pattern` is over {LONGEST_PATTERN} characters; shorten it")
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        cause = str(error).rpartition("rror: ")[2]
        raise ToolError(f"`pattern` is not a regex in ripgrep's syntax: {cause}") from None


class _Watch:
    def __init__(
        self, ctx: ToolContext, command: str, process: Process, matches: Matcher | None
    ) -> None:
        self._clock, self._process = ctx.clock, process
        self._matches, self._has_pattern = matches or str.strip, bool(matches)
        self._unfinished = b""
        self._minute, self._printed = ctx.clock.now(), 0
        self.job = ctx.start_job("monitor", command, self._work, lifetime="watch", process=process)
        process.on_output = self._take

    async def _work(self, _: Job) -> str:
        code = await self._process.wait()
        self._process.on_output = None
        if self._printed > MOST_BYTES_A_MINUTE:
            return _FLOODED
        self._report(self._unfinished)
        return f"[Exit code {code}]"

    def _take(self, chunk: bytes) -> None:
        if (now := self._clock.now()) > self._minute + 60:
            self._minute, self._printed = now, 0
        self._printed += len(chunk)
        if self._printed > MOST_BYTES_A_MINUTE:
            self._process.on_output = None
            self._process.kill()
            return
        whole, _, rest = (self._unfinished + chunk).rpartition(b"\n")
        self._report(whole)
        # A progress bar may never end its line, so only its last state waits for that.
        passed = rest.rstrip(b"\r").rpartition(b"\r")[0]
        self._unfinished = rest[len(passed) :][:_LONGEST_UNFINISHED]
        self._send(self._of_note(passed.decode(errors="replace")))

    def _report(self, output: bytes) -> None:
        text = output.decode(errors="replace")
        shown = _lines(text)
        if self._has_pattern and "\r" in text.replace("\r\n", "") and not self._matching(shown):
            shown = self._of_note(text)
        self._send(shown)

    def _of_note(self, written_over: str) -> list[str]:
        """Of a progress bar's states, return the failures, and the last that a pattern asks for."""
        states = self._matching(_lines(written_over.replace("\r", "\n")))
        return [*filter(is_failure, states), *(states[-1:] if self._has_pattern else ())]

    def _matching(self, lines: list[str]) -> list[str]:
        return list(filter(self._matches, filter(None, dict.fromkeys(lines))))

    def _send(self, lines: list[str]) -> None:
        if self.job.state != "running":
            return
        found = self._matching(lines)
        if len(found) > _KEPT_OF_A_BURST:
            half = _KEPT_OF_A_BURST // 2
            failures = list(islice(filter(is_failure, found[half:-half]), half // 2))
            left_out = len(found) - 2 * half - len(failures)
            found[half:-half] = failures + [f"[{left_out:,} more lines]"] * bool(left_out)
        for line in found:
            self.job.report(line[:LONGEST_LINE])


def _lines(output: str) -> list[str]:
    return printable(terminal_text(output)).split("\n")
