"""Turns a run's events into a trajectory in ATIF, Harbor's format."""

import base64
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from oceancode_harbor.log import Json, fits, parse_object

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_METRICS = {"input": "prompt_tokens", "cached": "cached_tokens", "output": "completion_tokens"}


@dataclass
class _Agent:
    id: str
    name: str
    steps: list[Json] = field(default_factory=list)
    children: list["_Agent"] = field(default_factory=list)
    open_calls: dict[str, tuple[Json, Json]] = field(default_factory=dict)
    """Each call that has no result yet, with the entry that will hold that result."""
    paid: Json | None = None
    """The step of the last request, until its answer comes."""
    started_by: "_Agent | None" = None
    """This is set until the task arrives, which tells the call that started the agent."""

    def add(self, event: Json, source: str, message: str | list[Json] = "", **more: object) -> Json:
        step: Json = {"step_id": len(self.steps) + 1, "source": source, "message": message, **more}
        with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
            step["timestamp"] = datetime.fromtimestamp(event["t"], UTC).isoformat()
        self.steps.append(step)
        return step


class Conversion:
    """One run's events, sorted into the steps of its agents."""

    def __init__(self, events: Iterable[Json], instruction: str) -> None:
        self.result: Json | None = None
        self.images: dict[str, bytes] = {}
        """The files, by name, that must lie beside the trajectory."""
        self._session: str | None = None
        self._lead = _Agent("lead", "oceancode")
        self._agents = {"lead": self._lead}
        for event in events:
            # The money of an agent whose start was lost still counts.
            agent = self._agents.get(str(event.get("agent")), self._lead)
            getattr(self, f"_on_{event['type']}")(event, agent)
        if not self._lead.steps:
            self._lead.add({}, "user", instruction)

    def trajectory(self, version: str, model: str | None) -> Json:
        root = self._trajectory_of(self._lead, version, model)
        root["session_id"] = self._session
        if result := self.result:
            root["final_metrics"] |= {f"total_{k}": v for k, v in _metrics(result).items()}
            root["extra"] = {"result": result}
        else:
            root["notes"] = "The log has no result. A request in flight counts as it was reserved."
        return root

    def _trajectory_of(self, agent: _Agent, version: str, model: str | None) -> Json:
        children = [self._trajectory_of(each, version, model) for each in agent.children]
        spent = [step["metrics"] for step in agent.steps if "metrics" in step]
        totals: Json = {"total_steps": len(agent.steps)}
        for name in (*_METRICS.values(), "cost_usd"):
            parts = [each[name] for each in spent]
            parts += [each["final_metrics"][f"total_{name}"] for each in children]
            totals[f"total_{name}"] = None if None in parts else round(sum(parts), 8)
        own_model = next((step["model_name"] for step in agent.steps if "metrics" in step), model)
        return {
            "schema_version": "ATIF-v1.8",
            "trajectory_id": agent.id,
            "agent": {
                "name": agent.name,
                "version": version,
                "model_name": model if agent is self._lead else own_model,
            },
            "steps": agent.steps or [agent.add({}, "system", "The log ends before its task.")],
            "final_metrics": totals,
            "subagent_trajectories": children or None,
        }

    def _on_session(self, event: Json, _: _Agent) -> None:
        self._session = event["id"]

    def _on_result(self, event: Json, _: _Agent) -> None:
        self.result = event
        if isinstance(event.get("session"), str):
            self._session = event["session"]

    def _on_message(self, event: Json, agent: _Agent) -> None:
        source = "user" if event["sender"] in ("user", "parent") else "system"
        agent.add(event, source, self._content(event), extra={"sender": event["sender"]})
        if parent := agent.started_by:
            agent.started_by = None
            entry = _entry_that_started(parent, event)
            entry.setdefault("subagent_trajectory_ref", []).append({"trajectory_id": agent.id})

    def _on_spend(self, event: Json, agent: _Agent) -> None:
        """A request with no answer in the log, such as a failed try or a search, stays a step."""
        extra = {"spent_on": event["source"]} | (
            {"estimated": True} if "estimated" in event else {}
        )
        agent.paid = agent.add(
            event,
            "agent",
            model_name=event["model"],
            metrics=_metrics(event),
            llm_call_count=1,
            extra=extra,
        )

    def _on_response(self, event: Json, agent: _Agent) -> None:
        if event["model"]:
            step = agent.paid or agent.add(event, "agent", model_name=event["model"])
            step["reasoning_content"] = _text(event["parts"], "thinking") or None
        else:  # A workflow answered in the lead's name.
            step = agent.add(event, "agent", llm_call_count=0)
        agent.paid, agent.open_calls = None, {}
        step["message"] = _text(event["parts"], "text")
        for part in event["parts"]:
            if fits(part, {"id": str, "name": str, "arguments": str}):
                call, entry = _call(part), {"source_call_id": part["id"]}
                step.setdefault("tool_calls", []).append(call)
                step.setdefault("observation", {"results": []})["results"].append(entry)
                agent.open_calls[part["id"]] = call, entry

    def _on_tool_result(self, event: Json, agent: _Agent) -> None:
        if event["id"] in agent.open_calls:
            _, entry = agent.open_calls.pop(event["id"])
            entry["content"] = self._content(event)
            entry["extra"] = {k: event[k] for k in ("is_error", "seconds", "shown") if k in event}

    def _on_agent_started(self, event: Json, _: _Agent) -> None:
        parent = self._agents.get(event["parent"], self._lead)
        if event["agent"] not in self._agents:  # Otherwise it is resumed.
            self._agents[event["agent"]] = child = _Agent(event["agent"], event["name"])
            parent.children.append(child)
        self._agents[event["agent"]].started_by = parent

    def _on_cut(self, event: Json, agent: _Agent) -> None:
        agent.paid = None
        agent.add(event, "system", event["summary"], extra={"event": "cut"})

    def _on_check(self, event: Json, agent: _Agent) -> None:
        verdict = f"The check {event['name']} {'passed' if event['passed'] else 'failed'}."
        words = "\n".join([verdict, *map(str, event["gaps"])])
        agent.add(event, "system", words, extra={"event": "check"})

    def _content(self, event: Json) -> str | list[Json]:
        parts: list[Json] = []
        for image in event["images"] if fits(event, {"images": list}) else ():
            if (
                fits(image, {"media_type": str, "data": str})
                and image["media_type"] in _IMAGE_TYPES
            ):
                with suppress(ValueError):
                    data, kind = base64.b64decode(image["data"]), image["media_type"]
                    name = f"image-{hashlib.sha256(data).hexdigest()[:16]}.{kind.split('/')[1]}"
                    self.images[name] = data
                    parts.append({"type": "image", "source": {"media_type": kind, "path": name}})
        text: str = event["text"]
        return [{"type": "text", "text": text}, *parts] if parts else text


def _entry_that_started(parent: _Agent, task: Json) -> Json:
    """Find the call that gave this task. A script makes no call, and so gets a step for it."""
    for call, entry in parent.open_calls.values():
        given = str(call["arguments"].get("task")).strip()
        is_free = call["function_name"] == "agent" and "subagent_trajectory_ref" not in entry
        if is_free and given == task["text"].strip():
            return entry
    for call, entry in parent.open_calls.values():
        if call["function_name"] == "workflow":
            return entry
    entry = {}
    parent.add(task, "agent", llm_call_count=0, observation={"results": [entry]})
    return entry


def _call(part: Json) -> Json:
    arguments = parse_object(part["arguments"] or "{}")
    call = {"tool_call_id": part["id"], "function_name": part["name"], "arguments": arguments or {}}
    if arguments is None:  # The model wrote no JSON object, or was cut off.
        call["extra"] = {"raw_arguments": part["arguments"]}
    return call


def _text(parts: list[Json], kind: str) -> str:
    shape = {"kind": str, "text": str}
    return "\n\n".join(
        p["text"] for p in parts if fits(p, shape) and p["kind"] == kind and p["text"]
    )


def _metrics(event: Json) -> Json:
    tokens = {theirs: event["tokens"][ours] for ours, theirs in _METRICS.items()}
    return tokens | {"cost_usd": event["cost"]}
