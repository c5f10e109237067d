"""The `monitor` tool, which runs a command and reports its matching lines as they come."""

from collections.abc import Callable

from oceancode import Job, Json, Process, Tool, ToolContext, ToolError, printable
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
        matches = _matcher(arguments.get("pattern", ""))
        process = await ctx.workspace.spawn(command)
        return started(_Watch(ctx, command, process, matches).job)


def _matcher(pattern: str) -> Matcher:
    """Return a function that tests a line against `pattern`.

    pydantic matches with Rust's engine, in linear time. With `re`, one bad line could stall the
    whole session.
    """
    if not pattern:
        return lambda line: bool(line.strip())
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
    def __init__(self, ctx: ToolContext, command: str, process: Process, matches: Matcher) -> None:
        self._clock, self._process, self._matches = ctx.clock, process, matches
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
        # A progress bar ends its lines with a bare carriage return.
        whole, _, rest = (self._unfinished + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        self._unfinished = rest[:_LONGEST_UNFINISHED]
        self._report(whole)

    def _report(self, output: bytes) -> None:
        if self.job.state != "running":
            return
        different = dict.fromkeys(printable(output.decode(errors="replace")).split("\n"))
        found = list(filter(self._matches, filter(None, different)))
        if len(found) > _KEPT_OF_A_BURST:
            half = _KEPT_OF_A_BURST // 2
            found[half:-half] = [f"[{len(found) - 2 * half:,} more lines]"]
        for line in found:
            self.job.report(line[:LONGEST_LINE])
