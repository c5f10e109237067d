"""Shows a session's events in the editor, as they happen or from the log."""

from collections.abc import Iterable

from acp import schema

from oceancode import Json, PlanRow, Project, clip, printable
from oceancode_acp.calls import Calls
from oceancode_acp.endings import closing_words
from oceancode_acp.markup import escaped, one_line, verbatim
from oceancode_acp.rows import Row, paragraph
from oceancode_acp.thread import Thread, text_block

LEAD = "lead"
_RUN_STOPPED = "Run stopped"
_STATUSES: dict[str, schema.PlanEntryStatus] = {"active": "in_progress", "done": "completed"}
_LONGEST_REPORT = 8000
_OF_THE_MOMENT = ("routed", "warning", "paused", "silent", "turn_ended", "plan")


class Transcript:
    """Each `_on_TYPE` shows the events of that type, and all others are passed over."""

    def __init__(self, thread: Thread, project: Project) -> None:
        self.calls = Calls(thread, project)
        self.jobs: dict[str, Row] = {}
        self._thread = thread
        self._agents: dict[str, Row] = {}
        self._reports: dict[str, str] = {}
        self._streamed = {"text": "", "thinking": ""}
        self._plan: dict[str, PlanRow] = {}
        self._progress: Row | None = None
        self._mode = ""

    async def show(self, event: Json) -> None:
        if self._progress and event["type"] in ("delta", "response", "result"):
            row, self._progress = self._progress, None
            await row.show("completed" if event.get("reason", "done") == "done" else "failed")
        if handler := getattr(self, f"_on_{event['type']}", None):
            await handler(event)

    async def replay(self, events: Iterable[Json]) -> None:
        for event in events:
            if event["type"] == "message" and (event["agent"], event["sender"]) == (LEAD, "user"):
                await self._show_prompt(event)
            elif event["type"] not in _OF_THE_MOMENT:
                await self.show(event)

    async def show_plan(self, rows: Iterable[PlanRow]) -> None:
        self._plan |= {row["id"]: row for row in rows}
        entries = [
            schema.PlanEntry(
                content=one_line(row["text"], 500) + " (blocked)" * (row["status"] == "blocked"),
                priority="medium",
                status=_STATUSES.get(row["status"], "pending"),
            )
            for row in self._plan.values()
            if row["status"] != "dropped"
        ]
        await self._thread.send(schema.AgentPlanUpdate(entries=entries))

    async def _show_prompt(self, event: Json) -> None:
        send, id = self._thread.send, f"prompt-{event['at']}"
        if text := printable(event["text"]):
            await send(schema.UserMessageChunk(content=text_block(text), message_id=id))
        for each in event.get("images", ()):
            image = schema.ImageContentBlock(
                type="image", data=each["data"], mime_type=each["media_type"]
            )
            await send(schema.UserMessageChunk(content=image, message_id=id))

    async def _on_delta(self, event: Json) -> None:
        if event["agent"] == LEAD:
            self._streamed[event["kind"]] += event["text"]
            await self._thread.stream(event["kind"], event["text"])

    async def _on_response(self, event: Json) -> None:
        self.calls.expect(event)
        said = {
            kind: "".join(part["text"] for part in event["parts"] if part["kind"] == kind)
            for kind in ("thinking", "text")
        }
        if event["agent"] != LEAD:
            self._reports[event["agent"]] = said["text"]
            return
        for kind, whole in said.items():
            # A workflow's answer is not streamed, and a reader that lags misses the last pieces.
            streamed, self._streamed[kind] = self._streamed[kind], ""
            if whole.startswith(streamed) and whole[len(streamed) :].strip():
                await self._thread.stream(kind, whole[len(streamed) :])
        self._thread.end_message()

    async def _on_retrying(self, event: Json) -> None:
        if event["agent"] == LEAD and self._streamed["text"]:  # What was sent cannot be withdrawn.
            await self._thread.tell(f"That answer broke off. {event['line']}")
        else:
            await self._thread.remark(event["line"], "warning")
        if event["agent"] == LEAD:
            self._forget_the_stream()

    async def _on_result(self, event: Json) -> None:
        self._forget_the_stream()
        await self._thread.tell(closing_words(event))

    def _forget_the_stream(self) -> None:
        self._streamed = dict.fromkeys(self._streamed, "")
        self._thread.end_message()

    async def _on_tool_started(self, event: Json) -> None:
        await self.calls.start(event)

    async def _on_amended(self, event: Json) -> None:
        self.calls.amend(event)

    async def _on_tool_output(self, event: Json) -> None:
        await self.calls.show_output(event)

    async def _on_tool_result(self, event: Json) -> None:
        await self.calls.end(event)

    async def _on_plan(self, event: Json) -> None:
        if event.get("replace"):
            self._plan.clear()
        await self.show_plan(event["rows"])

    async def _on_agent_started(self, event: Json) -> None:
        name, title = event["name"], event["title"]
        self.calls.names[event["agent"]] = name
        title = title if title.startswith((f"{name}:", f"{name} ")) else f"{name}: {title}"
        self._agents[event["agent"]] = row = Row(
            self._thread, f"agent-{event['at']}", title, "think"
        )
        await row.show("in_progress")

    async def _on_agent_ended(self, event: Json) -> None:
        report = clip(self._reports.pop(event["agent"], "").strip(), _LONGEST_REPORT)
        if row := self._agents.pop(event["agent"], None):
            status: schema.ToolCallStatus = (
                "completed" if event["state"] == "completed" else "failed"
            )
            await row.show(status, [paragraph(report)] if report else [])

    async def _on_job_started(self, event: Json) -> None:
        title = f"In the background ({event['id']}): {event['title']}"
        self.jobs[event["id"]] = row = Row(self._thread, f"job-{event['at']}", title)
        await row.show("in_progress")

    async def _on_job_ended(self, event: Json) -> None:
        if row := self.jobs.pop(event["id"], None):
            row.title += " (stopped)" * (event["state"] == "stopped")
            await row.show("failed" if event["state"] == "failed" else "completed")

    async def _on_check(self, event: Json) -> None:
        words = [
            f"Check {event['name']} {'passed' if event['passed'] else 'failed'}",
            f"branch {event['branch']}" if "branch" in event and "attempt" not in event else "",
            event.get("summary", ""),
        ]
        row = Row(self._thread, f"check-{event['at']}", " · ".join(filter(None, words)))
        gaps = [paragraph(verbatim(clip("\n".join(event["gaps"]), _LONGEST_REPORT)))]
        await row.show("completed" if event["passed"] else "failed", gaps if event["gaps"] else [])

    async def _on_progress(self, event: Json) -> None:
        tenths = event["total"] and 10 * event["done"] // event["total"]
        row = self._progress or Row(self._thread, self._thread.new_id(), "")
        title = event["label"] + (f" {tenths * 10} %" if event["total"] else "")
        if title != row.title:
            self._progress, row.title = row, title
            await row.show("in_progress")

    async def _on_run_started(self, event: Json) -> None:
        self._mode = event["mode"]

    async def _on_routed(self, event: Json) -> None:
        if event["badge"] and event["mode"] != self._mode:  # The user knows a mode that they chose.
            await self._thread.remark(f"{event['badge']} · {event['model']}")

    async def _on_workflow_step(self, event: Json) -> None:
        await self._thread.tell(event.get("line", ""))

    async def _on_turn_ended(self, event: Json) -> None:
        if event["state"] == "waiting":
            await self._thread.tell(event["line"])

    async def _on_paused(self, event: Json) -> None:
        await self._thread.tell(event["line"], "warning")

    _on_silent = _on_paused

    async def _on_warning(self, event: Json) -> None:
        await self._thread.tell(event["text"], "warning")

    async def _on_notice(self, event: Json) -> None:
        if event["text"] != _RUN_STOPPED:
            await self._thread.remark(event["text"], event["level"])

    async def _on_page(self, event: Json) -> None:
        await self._thread.say(f"**{escaped(one_line(event['title']))}**\n\n{event['markdown']}")

    async def _on_cut(self, event: Json) -> None:
        if event["agent"] == LEAD and self._thread.has_cuts:
            id = f"cut-{event['at']}"
            await self._thread.send(
                schema.SessionUpdateCompactionUpdate(compaction_id=id, status="completed")
            )
        elif event["agent"] == LEAD:
            await self._thread.tell("Older history was cut at the tideline.")
