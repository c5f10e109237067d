"""The `schedule` tool and the `/loop` command, which send a prompt at a time or an interval."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

from oceancode import Job, Json, SlashCommand, Tool, ToolContext, ToolError, parse_duration
from oceancode_run_tools import wall_clock
from oceancode_run_tools.arguments import non_blank
from oceancode_run_tools.jobs import started

if TYPE_CHECKING:
    from oceancode import CommandContext

SHORTEST_INTERVAL = 5
FURTHEST_DAYS = 366
LONGEST_PROMPT = 4000

# Timers stand still while a laptop sleeps, so a long wait keeps looking at the wall clock.
_LONGEST_SLEEP = 60

Timetable = Callable[[float], float | None]
"""A function from a time to the next time that is due, or to None if there is no other."""


class Schedule(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        prompt = non_blank(arguments, "prompt")
        if len(prompt) > LONGEST_PROMPT:
            raise ToolError(f"`prompt` is over {LONGEST_PROMPT} characters; have it name a file")
        given = [name for name in _TIMETABLES if arguments.get(name, "").strip()]
        if len(given) != 1:
            raise ToolError("give exactly one of `every`, `at` and `cron`")
        name, now = given[0], ctx.clock.now()
        when = arguments[name].strip()
        try:
            timetable = _TIMETABLES[name](when, now)
            if (first := timetable(now)) is None:
                raise ValueError("no such time lies ahead")
            if first - now > FURTHEST_DAYS * 86400:
                raise ValueError("that is over a year away")
        except (ValueError, OverflowError) as error:
            raise ToolError(f"`{name}`: {error}. It is now {_local(now)}.") from None

        async def work(job: Job) -> str:
            due: float | None = first
            while due is not None:
                while (left := due - ctx.clock.now()) > 0:
                    await ctx.clock.sleep(min(left, _LONGEST_SLEEP))
                if (due := timetable(ctx.clock.now())) is not None:
                    job.report(prompt)
            return prompt

        kind = "loop" if name == "every" else "schedule"
        job = ctx.start_job(kind, f"{name} {when}: {prompt}", work, lifetime="watch")
        return f"{started(job)} It is now {_local(now)}; the prompt is next due {_local(first)}."


class Loop(SlashCommand):
    async def run(self, ctx: CommandContext) -> None:
        try:
            every, prompt = ctx.arguments.split(maxsplit=1)
        except ValueError:
            ctx.say("Usage: /loop <interval> <prompt>, as in /loop 10m check the build")
            return
        try:
            _every(every, 0)
        except ValueError as error:
            ctx.say(f"/loop: {error}")
            return
        arguments = {"prompt": prompt, "every": every}
        ctx.send({"type": "call", "tool": "schedule", "arguments": arguments})


def _every(text: str, start: float) -> Timetable:
    """Return a timetable with a fixed interval. Times that were missed are skipped."""
    interval = parse_duration(text)
    if interval < SHORTEST_INTERVAL:
        raise ValueError(f"the shortest interval is {SHORTEST_INTERVAL}s")

    def following(now: float) -> float:
        due = start + ((now - start) // interval + 1) * interval
        return due if due > now else due + interval  # Rounding can leave `due` at or before `now`.

    return following


def _at(text: str, start: float) -> Timetable:
    due = _moment(text, start)
    return lambda now: due if due > now else None


def _moment(text: str, now: float) -> float:
    with suppress(ValueError):
        return now + parse_duration(text.removeprefix("in ").removeprefix("+"))
    with suppress(ValueError):
        moments = wall_clock.moments(datetime.fromisoformat(text))
        return next((each for each in moments if each > now), moments[-1])
    if (clock := _time_of_day(text)) is None:
        raise ValueError("write a delay (20m), a time of day (14:30) or a date (2031-05-17T09:00)")
    today = datetime.combine(datetime.fromtimestamp(now, clock.tzinfo), clock)
    days = (today + timedelta(days=ahead) for ahead in range(3))
    return next(each for day in days for each in wall_clock.moments(day) if each > now)


def _time_of_day(text: str) -> time | None:
    for form in ("%H:%M", "%H:%M:%S", "%H:%M%z", "%I:%M%p", "%I%p"):
        with suppress(ValueError):
            return datetime.strptime(text.replace(" ", ""), form).timetz()
    return None


def _cron(text: str, start: float) -> Timetable:
    from cronsim import CronSim, CronSimError

    example = "five fields, such as `0 9 * * 1-5`"
    if len(text.split()) != 5 or len(text) > 200:
        raise ValueError(f"it takes {example}")
    try:
        hourly = len(CronSim(text, datetime.fromtimestamp(start)).hours) == 24
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()}; it takes {example}") from None
    # Such a line sets a pace, which a change of the clocks must not break. Others name times.
    sets_a_pace = hourly or any(sign in text.split()[0] for sign in "*/")

    def due_at(reading: datetime) -> list[float]:
        if hourly and wall_clock.is_skipped(reading):
            return []
        return wall_clock.moments(reading)[: None if sets_a_pace else 1]

    def following(now: float) -> float | None:
        ahead: list[float] = []
        # When the clocks go back, a reading that has passed comes again.
        for reading in CronSim(text, datetime.fromtimestamp(now) - wall_clock.LARGEST_CHANGE):
            moments = due_at(reading)
            ahead += [each for each in moments if each > now]
            if moments and moments[0] > now:  # No later reading comes sooner than this one.
                break
        return min(ahead, default=None)

    return following


def _local(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment).astimezone():%a %Y-%m-%d %H:%M:%S %Z}"


_TIMETABLES = {"every": _every, "at": _at, "cron": _cron}
