"""A model with no memory of its own: it finds its place in a part from the history alone.

So if a kill loses a step, or hides it from the model, the step is played again and the log
shows it twice. Each call's id holds its part, its step and a number that is never used again.
"""

import json
import re
from dataclasses import replace
from itertools import count

from oceancode.engine.agent.calls import INTERRUPTED
from oceancode.testing import Reply, call

CALL_ID = re.compile(r"(?P<part>[a-z0-9]+)_(?P<step>\d+)_(?P<index>\d+)_\d+")
_TASK = re.compile(r"^Do part (\w+)", re.M)
_LOST = re.compile(r'\[agent (a\d+) "Do part (\w+)" was lost')
SANDBOX_DIED = "The sandbox died"
_BODY = "a line that the user wrote\n" * 20_000


def notes(version):
    return f"version {version}\n{_BODY}end\n"


def made(part):
    return f"made in part {part}\n" * 1000


def command(then="true", **options):
    """It signs the journal, which is how the campaign knows how often it ran."""
    return call("bash", command=f'echo CALL_ID >> "$CAMPAIGN_JOURNAL"; {then}', **options)


def ask(part, kind, **options):
    return call("agent", task=f"Do part {part}", type=kind, **options)


def looking():
    return [
        [call("read", path="notes.txt", limit=500), call("grep", pattern="version")],
        [call("bash", command="sleep 0.02; ls")],
    ]


def _rearranging(part):
    """Changes modes and folders, which undo must put back. It can be run twice."""
    return f"mkdir -p out/{part}; echo new > out/{part}/file; chmod +x tool.sh; rm -rf old"


def flooding(part):
    """One step: a command that leaves daemons, and is always in the middle of its writes."""
    daemons = "(setsid sleep 600 &); (trap '' TERM HUP; sleep 600 &)"
    flood = f"for n in $(seq 12); do echo $n | tee -a tool.sh > {part}/$n; sleep 0.01; done"
    return [command(f"{daemons}; mkdir -p {part}; {flood}")]


def building(part, version):
    """Takes `notes.txt` to `version`, with commands that are hard to be rid of."""
    edit = {"old_string": f"version {version - 1}\n", "new_string": f"version {version}\n"}
    return [
        [command("sleep 600 & sleep 600", service=True), call("read", path="notes.txt", limit=500)],
        [call("edit", path="notes.txt", **edit), command(f"seq 5000; {_rearranging(part)}")],
        [call("write", path=f"{part}.txt", content=made(part))],
        [command("trap '' TERM HUP; (sleep 600 &); sleep 0.05"), command()],
    ]


def is_cut_off(result):
    return INTERRUPTED in result or SANDBOX_DIED.lower() in result.lower()


class Actors:
    def __init__(self, parts):
        self.parts = parts
        self._numbers = count()

    def __call__(self, seen):
        if not seen.tools:
            return "A summary."
        said = "\n".join(each.text for each in seen.messages if each.role == "user")
        return self.answer(seen, said)

    def answer(self, seen, said):
        return self.play(_TASK.findall(said)[-1], seen)

    def play(self, part, seen):
        steps, step = self.parts[part], self._last_step(part, seen)
        calls = self._mending(steps[step] if 0 <= step < len(steps) else [], seen)
        if not calls:
            step += 1
            if step >= len(steps):
                return f"Finished part {part}."
            calls = dict(enumerate(steps[step]))
        named = []
        for index, each in calls.items():
            call_id = f"{part}_{step}_{index}_{next(self._numbers)}"
            arguments = each.arguments.replace("CALL_ID", call_id)
            named.append(replace(each, id=call_id, arguments=arguments))
        return Reply(f"Step {step}.", named, "Thinking.", delay=0.01)

    def _last_step(self, part, seen):
        answers = [each for each in seen.messages if each.role == "assistant"]
        if any(each.text == f"Finished part {part}." for each in answers):
            return len(self.parts[part])
        ids = (CALL_ID.fullmatch(each.id) for answer in answers for each in answer.calls)
        return max((int(each["step"]) for each in ids if each["part"] == part), default=-1)

    def _mending(self, step, seen):
        """After a kill: the calls whose outcome is unknown, and the agents that were lost."""
        lost = {part: agent for agent, part in _LOST.findall(seen.last)}
        unknown = {each.call_id for each in seen.messages[-1].results if is_cut_off(each.text)}
        calls = {}
        for each in seen.messages[-2].calls if unknown else ():
            index = int(CALL_ID.fullmatch(each.id)["index"])
            if each.id in unknown and each.name != "agent":
                calls[index] = step[index]
            elif each.id in unknown:
                arguments = json.loads(each.arguments)
                part = _TASK.match(arguments["task"])[1]
                if f"Finished part {part}." not in seen.last:
                    resume = lost.pop(part, arguments.get("resume"))
                    calls[index] = call("agent", **arguments | {"resume": resume})
        for part, agent in lost.items():
            if part.startswith("aside"):  # in the background, so no call was waiting for it
                calls[100 + int(agent[1:])] = call("agent", task=f"Do part {part}", resume=agent)
        return calls


class GoalActors(Actors):
    """The tests fail the first pass, the sceptics the second, and the third is the last."""

    def __init__(self, root):
        parts = {"one": building("one", 1), "two": building("two", 2)}
        super().__init__(parts | {"three": [[call("write", path="x.txt", content=made("x"))]]})
        self._root = root

    def answer(self, seen, said):
        if "verdict" in seen.tools:
            gaps = [] if (self._root / "x.txt").exists() else ["x.txt is missing"]
            return judging(seen, passed=not gaps, gaps=gaps)
        if "Reach the goal in full" not in seen.system:
            return "The lead has nothing to add."
        passes = map(int, re.findall(r"Open gaps after pass (\d)", said))
        return self.play(list(self.parts)[max(passes, default=0)], seen)


class RaceActors(Actors):
    def __init__(self):
        super().__init__({f"copy{n}": building(f"copy{n}", 1) for n in (1, 2, 3)})

    def answer(self, seen, said):
        if "verdict" in seen.tools:
            return judging(seen, passed=True, ranking=[2, 3, 1])
        if copy := re.search(r"/(\d)-[0-9a-f]{6}/tree/", seen.system):
            return self.play(f"copy{copy[1]}", seen)
        return "The lead has nothing to add."


def judging(seen, **verdict):
    return call("verdict", **verdict) if seen.results else call("bash", command="ls")
