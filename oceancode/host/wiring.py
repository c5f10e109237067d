"""Opens a session, and puts its parts together. No other module connects one part to another."""

from __future__ import annotations

import shutil
import sys
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oceancode.clock import Clock
from oceancode.diagram.catalog import ModeCatalog
from oceancode.engine.agent.agent import Agent, Memory, ToolUse
from oceancode.engine.agent.calls import ToolCalls
from oceancode.engine.agent.cutting import Cutter
from oceancode.engine.agent.exchange import Exchange
from oceancode.engine.agent.local_instructions import LocalInstructions
from oceancode.engine.agent.mentions import Mentions
from oceancode.engine.agent.offering import Offering
from oceancode.engine.agent.requester import Requester
from oceancode.engine.agent.run_hooks import RunHooks, Source
from oceancode.engine.agent.steps import StepLoop
from oceancode.engine.run import bounds
from oceancode.engine.run.briefing import BriefedSteps
from oceancode.engine.run.lead_loop import LeadLoop
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.run.recovery import recover
from oceancode.engine.run.reports import Attachments
from oceancode.engine.run.run import Run
from oceancode.engine.run.tree import AgentTree
from oceancode.engine.services.agent_types import AgentTypes
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.choices import Choices
from oceancode.engine.services.command_access import CommandAccess
from oceancode.engine.services.dialects import Dialects
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.hooks import Hooks
from oceancode.engine.services.instructions import InstructionContext, InstructionSources
from oceancode.engine.services.job_guard import JobGuard
from oceancode.engine.services.jobs import Jobs
from oceancode.engine.services.keep_warm import KeepWarm
from oceancode.engine.services.ledger import Ledger
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.models import Models
from oceancode.engine.services.pause import Pause
from oceancode.engine.services.rules import Rules
from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.services.surveyor import Surveyor
from oceancode.engine.services.system_prompt import SystemPrompts
from oceancode.engine.services.toolbox import Toolbox
from oceancode.host.attendance import Attendance
from oceancode.host.host import Host
from oceancode.host.launch import Launch
from oceancode.host.reloading import SettingsReloader
from oceancode.host.run_commands import RunCommands
from oceancode.host.setup import Setup, load_setup
from oceancode.host.side_commands import SideCommands
from oceancode.host.slash import SlashCommands
from oceancode.host.status import StatusFeed
from oceancode.host.subscribers import Subscribers
from oceancode.host.vetting import Vetting
from oceancode.host.watchers import Watchers
from oceancode.model.catalog import ModelCatalog
from oceancode.protocol.events import LEAD
from oceancode.session.session import Session
from oceancode.session.store import SessionStore, find_anywhere
from oceancode.workflow.needs import Needs
from oceancode.workflow.router import ModeRouter
from oceancode.workspace.local.backend import LocalBackend
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.local.secret_files import SecretFinder
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.diagram.tree import Diagram
    from oceancode.engine.agent.call_hooks import CallHooks
    from oceancode.engine.agent.tool_context import ToolContext
    from oceancode.engine.services.plugin_sandbox import PluginSandbox
    from oceancode.workflow.journal import Journal
    from oceancode.workflow.picking import Pickers
    from oceancode.workflow.workflow import Workflow
    from oceancode.workflow.workflows import Workflows


def open_session(launch: Launch, *, served: bool = False) -> Host:
    setup = load_setup(launch.cwd, launch.plugins, launch.sections)
    clock = launch.clock or Clock()
    if launch.output_schema is not None:
        from oceancode.output_schema import OutputSchema

        OutputSchema(launch.output_schema)
    folder = _folder_for(launch, setup.project.root, clock)
    session = Session(folder, setup.project.root, clock, setup.key_values(), served=served)
    try:
        return wire_host(launch, setup, session, clock)
    except BaseException:
        session.close()
        if launch.fork and not launch.resume:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _folder_for(launch: Launch, root: Path, clock: Clock) -> Path:
    store = SessionStore(root)
    if launch.resume:
        return store.find(launch.resume)
    if launch.fork is None:
        return store.new()
    from oceancode.session.forking import Fork

    return Fork(find_anywhere(launch.fork, root), root, clock.now()).store(store.new())


def wire_host(launch: Launch, setup: Setup, session: Session, clock: Clock) -> Host:
    """Build from the bottom layer up. What most runs never use is imported and built on demand."""
    project, registry, interactive = setup.project, setup.registry, launch.interactive

    project.settings.test_command = launch.test_command or project.settings.test_command

    # The workspace
    secret_finder = SecretFinder(session.secrets, project.root, project.cwd)
    session.listeners.append(secret_finder.follow)
    secret_finder.learn_from_command(launch.test_command or "")
    output_folder = session.output_folder
    processes = Processes(project, setup.key_variables, output_folder, session.secrets)
    home = LocalBackend.for_project(Place(project.root, project.cwd), processes)

    # The log is made whole before anything listens to it.
    bounds.apply(session, project.settings, launch.bounds)
    mail = Mail(session)
    lost_work = recover(session, mail, partial(_is_serial, setup))
    opened_at = session.log.end
    subscribers = Subscribers(session)

    # The engine's services
    dock = Dock(session, clock)
    cards = Cards(session, project, clock, mail, interactive=interactive)
    choices = Choices(session.state, project)
    rules = Rules(session, project, processes, launch.allow)
    commands = CommandAccess(project, choices, rules, launch.assume_yes)
    gate = Gate(session, cards, rules, commands, assume_yes=launch.assume_yes)
    jobs = Jobs(session, project, clock, mail, dock, interactive=interactive)
    ledger = Ledger(session, project, asks=launch.asks_for_money)
    keep_warm = KeepWarm(session, project, clock, ledger)
    catalog = ModelCatalog(registry.providers, project, session.secrets)
    models = Models(session, project, catalog, choices, ledger)

    def plugin_sandbox() -> PluginSandbox:
        from oceancode.engine.services.plugin_sandbox import PluginSandbox

        return PluginSandbox(processes, commands, rules, home.place)

    for_plugins = SessionContext(
        session,
        project,
        clock,
        mail,
        setup.key_variables,
        processes.variables,
        interactive,
        launch.assume_yes,
        plugin_sandbox,
    )
    toolbox, hooks = Toolbox(registry, for_plugins), Hooks(registry, for_plugins)
    surveyor = Surveyor(session, project, clock, gate, mail, keep_warm)
    instructions = InstructionSources(registry, InstructionContext.of(project, session.warn))
    prompts = SystemPrompts(surveyor, instructions, assume_yes=launch.assume_yes)

    # An agent's steps
    dialects = Dialects(session)
    exchange = Exchange(
        session, project, clock, ledger, dialects, Pause(session, project, clock, dock)
    )
    cutter = Cutter(session, exchange, jobs)
    run_hooks = RunHooks(session, hooks, mail, models, _source_of(launch))
    requester = Requester(
        session, project, clock, models, prompts, exchange, cutter, keep_warm, dialects, run_hooks
    )

    def make_context(use: ToolUse) -> ToolContext:
        from oceancode.engine.agent.tool_context import ToolContext
        from oceancode.engine.agent.web_search import WebSearch

        search = WebSearch(models, exchange, gate, project)
        return ToolContext(session, project, clock, gate, cards, jobs, models, search, use)

    offering = Offering(session, project, toolbox, hooks, interactive=interactive)
    call_hooks = partial(_call_hooks, session, gate, mail, hooks, offering)
    calls = ToolCalls(session, project, clock, toolbox, cards, offering, make_context, call_hooks)
    mentions = Mentions(session, gate, toolbox, calls)
    local = LocalInstructions(session, project, instructions)
    step_loop = StepLoop(session, project, mail, dock, requester, offering, calls, mentions, local)
    steps = BriefedSteps(session, models, surveyor, step_loop)

    # Modes and workflows
    modes = ModeCatalog(registry, project)
    needs = Needs(project, registry, choices, gate, interactive, shows_card=launch.preflight_card)

    def pickers() -> Pickers:
        from oceancode.workflow.picking import Pickers

        return Pickers(session, project, clock, registry, ledger, models, modes, needs)

    def make_workflow(
        tree: AgentTree, caller: Agent, diagram: Diagram, journal: Journal
    ) -> Workflow:
        from oceancode.engine.services.trials import Trials
        from oceancode.workflow.check_context import CheckServices
        from oceancode.workflow.checking import CheckRunner
        from oceancode.workflow.context import WorkflowContext
        from oceancode.workflow.copying import CopySet
        from oceancode.workflow.display import Display
        from oceancode.workflow.preflight import Preflight
        from oceancode.workflow.step_agents import StepAgents
        from oceancode.workflow.walk import Walk
        from oceancode.workflow.workflow import Workflow
        from oceancode.workspace.places import Places

        reach = partial(registry.command_for_workspace, project)
        places = Places(project, processes, session.secrets, session.output_folders, reach)
        trials = Trials(project, gate)
        checks = CheckRunner(session, registry, CheckServices(gate, cards, trials, output_folder))
        now = clock.now()
        display = Display(session, dock, checks.specs, diagram, journal, now, draws=interactive)
        agents = StepAgents(session, models, mail, tree, caller, diagram, journal, display)
        context = WorkflowContext(caller, diagram, journal, display, agents)
        walk = Walk(context, checks, partial(CopySet, session, project, gate, places))
        preflight = Preflight(
            session,
            project,
            models,
            gate,
            cards,
            needs,
            trials,
            places,
            checks.specs,
            context,
            shows_card=launch.preflight_card,
            is_command_given=bool(launch.test_command),
        )
        return Workflow(session, mail, preflight, context, walk)

    @cache
    def workflows() -> Workflows:
        from oceancode.workflow.workflows import Workflows

        return Workflows(session, project, registry, choices, models, needs, make_workflow)

    router = ModeRouter(
        session, project, choices, models, modes, needs, cards, mail, pickers, workflows
    )

    # Runs
    memories = defaultdict[str, Memory](Memory)
    make_tree = partial(
        AgentTree,
        session,
        mail,
        dock,
        cards,
        jobs,
        JobGuard(session, clock, jobs),
        steps,
        run_hooks,
        AgentTypes(session, project, registry, models),
        Attachments(gate),
        lambda *arguments: workflows().for_tool(*arguments),
        memories,
        home,
    )
    make_lead_loop = partial(LeadLoop, session, clock, mail, steps, run_hooks, interactive)

    async def second_look(lead: Agent) -> None:
        from oceancode.engine.run.second_look import SecondLook

        await SecondLook(session, project, clock, dock, gate).take(lead)

    make_run = partial(
        Run,
        session,
        project,
        clock,
        dock,
        cards,
        jobs,
        processes,
        surveyor,
        run_hooks,
        router,
        make_tree,
        make_lead_loop,
        second_look,
        interactive,
    )
    runs = RunQueue(
        session,
        project,
        choices,
        mail,
        toolbox,
        hooks,
        make_run,
        interactive=interactive,
        test_command=launch.test_command,
        output_schema=launch.output_schema,
    )

    # The host
    status = StatusFeed(session, project, choices, models, modes, runs, keep_warm, commands)
    slash_commands = SlashCommands(session, project, registry, toolbox)
    vetting = Vetting(session, mail, run_hooks)
    run_commands = RunCommands(
        session, project, choices, catalog, models, modes, mail, cards, runs, workflows, vetting
    )
    spawn = partial(processes.spawn, place=home.place)
    side_commands = SideCommands(
        session, mail, jobs, calls, runs, workflows, vetting, memories[LEAD], spawn
    )
    run_commands.choose(launch.choices)
    since = opened_at if launch.resume or launch.fork else 0  # A first event is news too.
    watchers = Watchers(subscribers, for_plugins, registry.watchers(project).values(), since)
    updates = [
        rules.reload,
        for_plugins._take_variables,
        catalog.forget,
        instructions.reload,
        slash_commands.reload,
        status.announce,
    ]
    reloader = SettingsReloader(launch, setup, session, runs, toolbox, watchers, hooks, updates)
    attendance = Attendance(session, project, clock, runs, jobs, keep_warm)

    async def answer_query(name: str, arguments: Mapping[str, Any]) -> Any:
        from oceancode.host import queries

        undo = queries.SessionUndo(session, project, mail, runs)
        groups = [
            queries.SessionQueries(session, jobs, attendance),
            queries.ChoiceQueries(project, registry, catalog, models, modes, needs),
            queries.SettingsQueries(session, setup, modes, reloader),
            queries.ContextQueries(session, launch, setup, instructions, status),
            queries.ProjectQueries(session, project),
            queries.ChangeQueries(session, project, runs, undo),
            queries.TimelineQueries(session, project, clock, runs, undo),
        ]
        return await queries.answer(groups, name, arguments)

    async def close_parts() -> None:
        parts = reloader, vetting, hooks, secret_finder, jobs, keep_warm, processes, toolbox
        for part in (status, *parts, catalog, watchers):
            await part.close()
        if http := sys.modules.get("oceancode.model.http"):  # It is slow to import, if never used.
            await http.close_connections()

    registry.warn = session.warn
    reloader.give_first_warnings()
    status.announce()
    if interactive:
        status.try_the_sandbox()
        status.follow_the_branch()
    # The session that was forked may still be doing that work.
    if lost_work and interactive and launch.carries_on and not (launch.prompt or launch.fork):
        run_commands.resume()
    return Host(
        session,
        setup,
        opened_at,
        subscribers,
        runs,
        cards,
        run_commands,
        side_commands,
        slash_commands,
        attendance,
        reloader,
        answer_query,
        close_parts,
    )


def _source_of(launch: Launch) -> Source:
    return "resume" if launch.resume else "fork" if launch.fork else "startup"


def _call_hooks(
    session: Session, gate: Gate, mail: Mail, hooks: Hooks, offering: Offering, use: ToolUse
) -> CallHooks | None:
    if not hooks.of_tools:
        return None
    from oceancode.engine.agent.call_hooks import CallHooks

    return CallHooks(session, gate, mail, hooks, offering, use)


def _is_serial(setup: Setup, tool: str) -> bool:
    spec = setup.registry.tools(setup.project).get(tool)
    return spec is not None and not spec.parallel
