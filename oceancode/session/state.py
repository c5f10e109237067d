"""All that is derived from the log. `State.apply` is the only thing that changes it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import field
from typing import Any

from oceancode.protocol import events
from oceancode.protocol.events import LEAD, PlanRow, StoredEvent
from oceancode.records import record
from oceancode.redaction import KEY_HIDDEN
from oceancode.session.records import (
    Answered,
    PromptState,
    RunState,
    Totals,
    WorkflowState,
)
from oceancode.session.roster import Roster
from oceancode.text import headline

OPEN = ("open", "active")


@record
class State:
    version: int = events.FORMAT_VERSION
    created: float = 0
    root: str = ""
    first_prompt: str = ""
    given_title: str = ""
    ancestors: list[str] = field(default_factory=list)
    """The folders of the sessions that this one descends from, its parent last."""
    prompts: list[PromptState] = field(default_factory=list)
    choices: dict[str, str] = field(default_factory=dict)
    bounds: dict[str, Any] = field(default_factory=dict)
    """The bounds that the user gave this session."""
    is_detached: bool = False
    cwd: str | None = None
    """The working folder of the latest run."""
    test_command: str | None = None
    reserved: dict[str, events.Reserved] = field(default_factory=dict)
    """The reservations of the requests in flight."""
    recordings: dict[str, str] = field(default_factory=dict)
    """Each run that wrote, by its id for undo, with the reason if it could not be recorded."""
    recorded_files: dict[str, list[str]] = field(default_factory=dict)
    """The files that each of those runs changed."""
    undone: set[str] = field(default_factory=set)
    """Those of the runs that this branch of the conversation goes without."""
    may_hold_stand_ins: bool = False
    """A key has been hidden from a model, which may therefore repeat what stood in for it."""
    agents: Roster = field(default_factory=Roster)
    mail: dict[str, events.MailSent] = field(default_factory=dict)
    """The mail that waits to be read, by id."""
    cards: dict[str, events.Card] = field(default_factory=dict)
    """The cards that wait for an answer, by id."""
    parked: dict[str, None] = field(default_factory=dict)
    """The ids of those whose agents have gone on."""
    answers: dict[str, Answered] = field(default_factory=dict)
    """This run's answers, by their cards' keys."""
    pause: events.Paused | None = None
    owes_output: bool = False
    """The last prompt's work is done, but no answer has fitted its output schema yet."""
    jobs: dict[str, events.JobStarted] = field(default_factory=dict)
    """The jobs that are still running."""
    workflows: dict[str, WorkflowState] = field(default_factory=dict)
    """The workflows that are running, or can be resumed."""
    undelivered: dict[str, WorkflowState] = field(default_factory=dict)
    """Each caller's workflow that has ended, but whose outcome is not yet in the log."""
    last_script: str = ""
    """The mode of the latest script in which an agent worked."""
    plan: dict[str, PlanRow] = field(default_factory=dict)
    plan_history: set[tuple[str, str]] = field(default_factory=set)
    plan_moves: int = 0
    """How often a known row has reached a status that it had not had before."""
    plan_touched: bool = False
    """The plan was changed since the last run ended."""
    proposed_plan: str | None = None
    workarounds: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """The changes that each model's server needs, by the model's name."""
    surveys: dict[str, events.Surveyed] = field(default_factory=dict)
    """What agents are told of each working tree, by its root."""
    prefix_sizes: dict[str, dict[str, int]] = field(default_factory=dict)
    """The bytes of what comes before the lead's history, as in the `prefix` event."""
    last_request: float = 0
    last_check: events.Checked | None = None
    warnings: list[str] = field(default_factory=list)
    """The warnings since the last result."""
    refused: list[events.Refusal] = field(default_factory=list)
    """The refusals since the last result."""
    run: RunState = field(default_factory=RunState)
    totals: Totals = field(default_factory=Totals)
    counts: Counter[str] = field(default_factory=Counter)
    """The number of events of each type, from which ids are numbered."""

    @property
    def title(self) -> str:
        return self.given_title or self.first_prompt

    @property
    def parent(self) -> str | None:
        """The id of the session from which this one was forked."""
        return self.ancestors[-1].rpartition("/")[2] if self.ancestors else None

    @property
    def is_empty(self) -> bool:
        """Whether nothing was said. A prompt that could not be run does not count."""
        holds_a_prompt = self.run.prompt and (self.run.reason is None or self.run.was_quit)
        return not (self.agents[LEAD].has_history or holds_a_prompt)

    @property
    def open_rows(self) -> list[PlanRow]:
        """The lead's open rows, which keep a run going."""
        return [row for row in self.rows_of(LEAD) if row["status"] in OPEN]

    def rows_of(self, agent: str) -> list[PlanRow]:
        return [row for row in self.plan.values() if row.get("owner", LEAD) == agent]

    def runs_since(self, prompt: PromptState) -> list[str]:
        """Return the ids, for undo, of the runs that wrote for this prompt or a later one."""
        return list(self.recordings)[prompt.earlier_recordings :]

    def files_of(self, runs: Collection[str]) -> set[str]:
        return {path for run in runs for path in self.recorded_files.get(run, ())}

    def unsettled(self) -> list[events.Spent]:
        """Return the events that book each open reservation in full."""
        return [_as_spent(each) for each in self.reserved.values()]

    def book_reservations(self) -> list[events.Spent]:
        """Count what a killed session's next opening will book, for whoever only reads it."""
        for spent in (booked := self.unsettled()):
            self.apply(spent)
        return booked

    def apply(self, event: StoredEvent) -> None:
        self.may_hold_stand_ins |= "key_hidden" in event
        self.counts[event["type"]] += 1
        if handler := getattr(self, f"_on_{event['type']}", None):
            self.agents.unpack(str(event.get("agent")))
            handler(event)

    def _on_session(self, event: events.SessionStarted) -> None:
        self.version, self.created, self.root = event["version"], event["t"], event["root"]

    def _on_forked(self, event: events.Forked) -> None:
        if not event["parent"].endswith(f"/{event['id']}"):  # Otherwise it has only moved.
            self.ancestors.append(event["parent"])
        self.created, self.is_detached = event["t"], False
        # What waits or runs is the parent's. Nothing may be answered, sent or allowed twice.
        self.cards, self.parked, self.answers, self.jobs, self.pause = {}, {}, {}, {}, None
        self.mail = {
            id: mail
            for id, mail in self.mail.items()
            if mail["sender"] != "user" and "card" not in mail
        }
        if spent := event["spent_since"]:
            self.totals.add_dollars("rewound", spent)
        # The parent's record for undo is its own, so a run that is resumed here begins another.
        run = self.run
        run.unfinished, run.recording = [*run.unfinished, *filter(None, [run.recording])], None
        run.wrote_as, run.bounds = None, event["bounds"]
        for later in (each for each in event["runs"] if _is_run_id(each["id"])):
            self.recordings[later["id"]] = later["failure"]
            self.recorded_files[later["id"]] = later["files"]
        if event["root"] != self.root:  # Those runs changed another working tree.
            self.root, self.recordings, run.unfinished = event["root"], {}, []
            for prompt in self.prompts:
                prompt.earlier_recordings, prompt.files = 0, {}

    def _on_titled(self, event: events.Titled) -> None:
        self.given_title = event["title"]

    def _on_chosen(self, event: events.Chosen) -> None:
        merged = {**self.choices, **event["choices"]}
        self.choices = {key: value for key, value in merged.items() if value is not None}

    def _on_run_started(self, event: events.RunStarted) -> None:
        if not event["continues"]:
            last = self.run
            self.run = RunState(event["t"], event["mode"], carried=event.get("carried", 0))
            if last.reason != "done":
                self.run.unfinished = [*last.unfinished, *filter(None, [last.recording])]
            self.run.first_at = event["at"]
            self.answers = {}
            self._note_prompt(event)
        elif event.get("resumed"):
            self.run.started = event["t"] - self.run.seconds
        self.run.reason, self.run.bounds = None, event.get("bounds", {})
        self.run.at, self.run.prompt = event["at"], event.get("whole")
        self.may_hold_stand_ins |= "bounds" not in event  # Version 0.1 did not note that.
        self.run.output_schema = event.get("output_schema")
        self.first_prompt = self.first_prompt or event["prompt"]
        self.cwd, self.test_command = event.get("cwd"), event.get("test_command")

    def _note_prompt(self, event: events.RunStarted) -> None:
        whole = event.get("whole")
        if event["prompt"] or whole:
            self.owes_output = False
            mode, before = whole["mode"] if whole else None, len(self.recordings)
            self.prompts.append(PromptState(event["at"], event["t"], event["prompt"], mode, before))
            self.prompts[-1].names_its_runs = "bounds" in event

    def _on_detached(self, event: events.Detached) -> None:
        self.is_detached = event["on"]

    def _on_surveyed(self, event: events.Surveyed) -> None:
        self.surveys[event["root"]] = event

    def _on_bounds(self, event: events.BoundsGiven) -> None:
        self.bounds |= event["bounds"]

    def _on_recording(self, event: events.Recording) -> None:
        if not _is_run_id(event["id"]):
            return
        self.run.recording = None if "failure" in event else event["id"]
        self.recordings[event["id"]] = event.get("failure", "")
        self.run.wrote_as = event["id"]

    def _on_undone(self, event: events.Undone) -> None:
        runs = set(event["runs"])
        self.undone = self.undone | runs if event["on"] else self.undone - runs

    def _on_routed(self, event: events.Routed) -> None:
        self.run.mode, self.run.badge = event["mode"], event["badge"]

    def _on_result(self, event: events.Result) -> None:
        self.run.reason, self.plan_touched, self.warnings = event["reason"], False, []
        self.refused, self.pause = [], None
        self.owes_output &= event["reason"] != "done"
        self.run.seconds, self.run.was_quit = event["seconds"], event["detail"] == events.QUIT
        self.totals.files |= dict.fromkeys(event["files"])
        if run := self.run.wrote_as:
            self.recorded_files[run] = event["files"]
        if self.prompts:
            self.prompts[-1].files |= dict.fromkeys(event["files"])
        self.undelivered.clear()

    def _on_message(self, event: events.MailDelivered) -> None:
        agent = self.agents[event["agent"]]
        agent.add_entry(event["at"], event.get("keep"))
        self.run.is_waiting &= agent.id != LEAD
        if (agent.id, event["sender"]) == (LEAD, "user"):
            self.run.prompt = None
            self._note_delivery(event)
        if "attached" in event:
            agent.answered_at = event["at"]
        if "instructions" in event:
            agent.instructed[event["instructions"]] = event["at"]
        if event.get("images"):
            agent.last_image_at = event["at"]
        if event["sender"] in ("user", "parent"):
            agent.words.append(event["at"])
        self.may_hold_stand_ins |= KEY_HIDDEN in event["text"]  # A prompt from the history can.
        self.mail.pop(event.get("queued", ""), None)

    def _note_delivery(self, event: events.MailDelivered) -> None:
        """Words that had waited may be delivered just before the prompt itself."""
        if self.prompts and (prompt := self.prompts[-1]).message_at is None:
            is_prompt = "queued" not in event or headline(event["text"], 200) == prompt.headline
            prompt.message_at = event["at"] if is_prompt else None

    def _on_queued(self, event: events.MailSent) -> None:
        self.mail[event["id"]] = event
        for kept in self.answers.values() if "card" in event else ():
            kept.is_told |= kept.card["id"] == event["card"]

    def _on_unqueued(self, event: events.MailWithdrawn) -> None:
        self.mail.pop(event["id"], None)

    def _on_response(self, event: events.Responded) -> None:
        agent = self.agents[event["agent"]]
        agent.add_entry(event["at"], None if event["model"] else "report")  # A workflow's answer.
        agent.unanswered = {p["id"]: p["name"] for p in event["parts"] if p["kind"] == "call"}
        agent.measured, agent.answered_at = bool(event["model"]), event["at"]
        if event["model"]:
            self.undelivered.pop(agent.id, None)
            agent.tokens, agent.reckoned = event["context"], event.get("reckoned", event["context"])
            self.run.totals.steps += 1
            self.totals.steps += 1

    def _on_tool_result(self, event: events.CallEnded) -> None:
        agent = self.agents[event["agent"]]
        agent.add_entry(event["at"], event.get("keep"))
        agent.unanswered.pop(event["id"], None)
        self.undelivered.pop(agent.id, None)
        agent.tools += 1
        for path in event.get("files", ()):
            self.run.totals.files[path] = self.totals.files[path] = None

    def _on_ask(self, event: events.Card) -> None:
        if event["agent"] in self.agents:  # The agent's own line may have been damaged.
            self.cards[event["id"]] = event

    def _on_ask_parked(self, event: events.CardParked) -> None:
        if event["id"] in self.cards:
            self.parked[event["id"]] = None

    def _on_ask_closed(self, event: events.CardClosed) -> None:
        card, is_late = self.cards.pop(event["id"], None), event["id"] in self.parked
        self.parked.pop(event["id"], None)
        answer = event.get("answer")
        if card and answer and answer["choice"] in (None, *range(len(card["options"]))):
            self.answers[card.get("key", "")] = Answered(card, answer, is_late, event["t"])

    def _on_answer_used(self, event: events.AnswerUsed) -> None:
        self.answers[event["key"]].is_used = True

    def _on_turn_ended(self, event: events.TurnEnded) -> None:
        self.run.is_waiting = event["state"] == "waiting"

    def _on_output_wanted(self, event: events.OutputWanted) -> None:
        self.owes_output = True

    def _on_paused(self, event: events.Paused) -> None:
        self.pause = event

    def _on_unpaused(self, event: events.Unpaused) -> None:
        self.pause = None

    def _on_reserved(self, event: events.Reserved) -> None:
        self.reserved[event["id"]] = event

    def _on_released(self, event: events.Released) -> None:
        self.reserved.pop(event["id"], None)

    def _on_spend(self, event: events.Spent) -> None:
        self.reserved.pop(event.get("reservation", ""), None)
        self.last_request = event.get("t", self.last_request)
        self.run.totals.add(event)
        self.totals.add(event)
        if agent := self.agents.get(event["agent"]):  # A damaged line's money still counts.
            agent.cost += event["cost"] or 0

    def _on_plan(self, event: events.PlanChanged) -> None:
        if event.get("replace"):
            self.plan, self.plan_history = {}, set()
        for row in event["rows"]:
            reached = row["id"], row["status"]
            # Adding open rows is no progress, or a model could do that for ever.
            if reached not in self.plan_history and (
                row["id"] in self.plan or reached[1] not in OPEN
            ):
                self.plan_moves += 1
            self.plan_history.add(reached)
            self.plan[row["id"]] = row
        if not (event.get("untouched") or any("owner" in row for row in event["rows"])):
            self.plan_touched = True

    def _on_plan_proposed(self, event: events.PlanProposed) -> None:
        self.proposed_plan = event["path"]

    def _on_plan_reviewed(self, event: events.PlanReviewed) -> None:
        self.proposed_plan = None

    def _on_tools_loaded(self, event: events.ToolsLoaded) -> None:
        self.agents[event["agent"]].loaded_tools += event["names"]

    def _on_prefix(self, event: events.PrefixChanged) -> None:
        agent = self.agents[event["agent"]]
        agent.prefix, agent.fresh_from, agent.measured = event["key"], event["at"], False
        if "sizes" in event:
            self.prefix_sizes = event["sizes"]
        if event.get("drop_images"):
            agent.images_from = event["at"]

    def _on_cut(self, event: events.Cut) -> None:
        agent = self.agents[event["agent"]]
        agent.entries = [at for at in agent.entries if at >= event["keep_from"]]
        whole = {quote["at"] for quote in event.get("quotes", ()) if "shown" not in quote}
        agent.instructed = {
            name: at
            for name, at in agent.instructed.items()
            if at >= event["fold_before"] or at in whole
        }
        agent.cuts += 1
        agent.cut_at, agent.fresh_from, agent.measured = event["at"], event["at"], False

    def _on_withheld(self, event: events.Withheld) -> None:
        agent = self.agents[event["agent"]]
        agent.withheld |= frozenset(event["entries"])
        agent.words = [at for at in agent.words if at not in agent.withheld]
        agent.fresh_from, agent.measured = event["at"], False

    def _on_workarounds(self, event: events.WorkaroundsFound) -> None:
        found = [(change["kind"], change["value"]) for change in event["changes"]]
        self.workarounds.setdefault(event["model"], []).extend(found)

    def _on_agent_started(self, event: events.AgentStarted) -> None:
        agent = self.agents.start(event["agent"])
        agent.parent, agent.name, agent.title = event["parent"], event["name"], event["title"]
        agent.background, agent.state = event["background"], "running"
        agent.started, agent.ended = event["t"], None
        agent.group = event.get("group") or agent.group
        if (workflow := self.workflows.get(agent.group)) and workflow.mode:
            self.last_script = workflow.mode

    def _on_agent_ended(self, event: events.AgentEnded) -> None:
        agent = self.agents.end(event["agent"])
        agent.state, agent.ended = event["state"], event["t"]

    def _on_job_started(self, event: events.JobStarted) -> None:
        self.jobs[event["id"]] = event

    def _on_job_ended(self, event: events.JobEnded) -> None:
        self.jobs.pop(event["id"], None)

    def _on_workflow_started(self, event: events.WorkflowStarted) -> None:
        fresh = WorkflowState(event["id"], event["task"], event["mode"], event["data"])
        fresh = next((each for each in self.undelivered.values() if each.id == fresh.id), fresh)
        self.workflows.setdefault(event["id"], fresh).stopped = None
        self.run.checks |= self.workflows[event["id"]].checks
        self.run.tested = self.workflows[event["id"]].tested | self.run.tested
        self.run.ignored = self.workflows[event["id"]].ignored | self.run.ignored

    def _on_workflow_step(self, event: events.WorkflowNoted) -> None:
        self.workflows[event["id"]].notes[event["position"]] = event["data"]

    def _on_workflow_ended(self, event: events.WorkflowEnded) -> None:
        self.workflows[event["id"]].stopped = event["reason"]
        if not event["resumable"]:
            ended = self.workflows.pop(event["id"])
            if event["reason"] != "interrupted":
                self.undelivered[ended.data["caller"]] = ended

    def _on_check(self, event: events.Checked) -> None:
        self.last_check = event
        name = f"{event['name']} (branch {event['branch']})" if "branch" in event else event["name"]
        self.run.checks[name] = event["passed"]
        if workflow := self.workflows.get(event.get("workflow", "")):
            workflow.checks[name] = event["passed"]

    def _on_ran(self, event: events.CommandRan) -> None:
        self.run.commands += 1

    def _on_tested(self, event: events.Tested) -> None:
        if toolchain := event.get("toolchain"):
            others = [each for each in self.run.failing if each != toolchain]
            self.run.failing = others if event["passed"] else [*others, toolchain]
            if event["passed"] and others:
                return
        workflow = self.workflows.get(event.get("workflow", ""))
        holders: list[RunState | WorkflowState] = [self.run, *filter(None, [workflow])]
        for each in holders:
            each.tested[event["suite"], event["files"]] = event["passed"]
            if "ignored" in event:
                each.ignored[event["files"]] = event["ignored"]

    def _on_refused(self, event: events.Refused) -> None:
        self.refused.append({"action": event["action"], "subject": event["subject"]})

    def _on_warning(self, event: events.Warned) -> None:
        self.warnings.append(event["text"])


def _is_run_id(text: str) -> bool:
    """Undo makes a file's name and a time of this id, so a damaged one is left out."""
    return bool(re.fullmatch(r"[0-9]{1,20}-[0-9]{1,10}", text))


def _as_spent(reserved: events.Reserved) -> events.Spent:
    return {
        "type": "spend",
        "agent": reserved["agent"],
        "source": reserved["source"],
        "model": reserved["model"],
        "tokens": reserved["tokens"],
        "cost": reserved["cost"],
        "reservation": reserved["id"],
    }
