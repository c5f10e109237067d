"""The public names as type checkers see them. A test keeps this in step with `__init__`."""

from oceancode.cli.headless import run_headless
from oceancode.cli.options import run_options, session_argument
from oceancode.client.attaching import Attachment, attach
from oceancode.client.client import Client
from oceancode.client.front_ends import DockRenderer, FrontEnd
from oceancode.documents import Document, parse_document, read_json, read_text
from oceancode.engine.agent.tool_context import Tool, ToolContext
from oceancode.engine.agent.web_search import SearchResult
from oceancode.engine.services.hook_types import HookedAgent, HookedCall, Ruling, RunHook, ToolHook
from oceancode.engine.services.instructions import (
    InstructionContext,
    Instructions,
    InstructionSource,
)
from oceancode.engine.services.jobs import Job
from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.services.toolbox import ToolOutput, ToolSource
from oceancode.errors import CannotRun, ToolError
from oceancode.excerpts import excerpt
from oceancode.failure_lines import is_failure
from oceancode.host.clones import prepare_clone, redactor_for, small_ignored_files
from oceancode.host.launch import Launch
from oceancode.host.live_sessions import LiveSession, WaitingCard, live_sessions
from oceancode.host.plugin_list import PluginInfo, list_plugins
from oceancode.host.setup import load_project
from oceancode.host.slash import CommandContext, SlashCommand
from oceancode.host.stored_session import ChangeSummary, StoredSession, stored_sessions
from oceancode.host.subscription import Subscription
from oceancode.host.throwaway import throwaway_project, trust_in
from oceancode.host.watchers import Watcher
from oceancode.model.encoding import HttpRequest, wire_items
from oceancode.model.http import HttpResponse, http_request, stream_events
from oceancode.model.info import ModelInfo, Price
from oceancode.model.messages import Image, Json, Message, Text, Thinking, ToolCall, ToolResult
from oceancode.model.network import proxy_for, trusted_authorities
from oceancode.model.provider import (
    CallDelta,
    Endpoint,
    Finish,
    OptionalField,
    Part,
    Provider,
    ProviderError,
    Request,
    Source,
    TextDelta,
    ThinkingDelta,
    Usage,
)
from oceancode.model.sending import open_stream, send_request
from oceancode.model.spec import ProviderSpec
from oceancode.paths import remove_tree, temporary_folder
from oceancode.plugin.hooks import API_VERSION, hookimpl
from oceancode.plugin.specs import (
    AgentTypeSpec,
    CheckSpec,
    CommandSpec,
    DockRendererSpec,
    FrontEndSpec,
    InstructionsSpec,
    PickerSpec,
    RunHookSpec,
    SettingsSpec,
    SetupReaderSpec,
    SubcommandSpec,
    ToolHookSpec,
    ToolSourceSpec,
    ToolSpec,
    WatcherSpec,
    WorkspaceSpec,
)
from oceancode.proof.originals import OriginalRun, SuiteChange
from oceancode.proof.wording import ProofLine, proof_line
from oceancode.protocol.cards import Answer, Option, answer_command
from oceancode.protocol.commands import Command
from oceancode.protocol.events import PlanRow
from oceancode.protocol.live import DockRow, Event
from oceancode.protocol.queries import (
    AgentSummary,
    Branch,
    ContextPart,
    ContextUse,
    EarlierPrompt,
    Facts,
    FileDiff,
    ModelSummary,
    ModeSummary,
    Overview,
    ProviderSummary,
    Rewound,
    Scope,
    SessionSummary,
    Spending,
    Timeline,
    UndoOutcome,
)
from oceancode.settings.claims import veiled
from oceancode.settings.project import Project
from oceancode.settings.setup_files import Rule, SetupFile
from oceancode.terminal import terminal_text
from oceancode.text import clip, format_duration, parse_duration, printable, terminal_notice
from oceancode.workflow.check_context import Check, CheckContext
from oceancode.workflow.check_results import Attempt, CheckResult
from oceancode.workflow.picking import Pick, PickContext, Picker
from oceancode.workspace.backend import ChangedFile, FileInfo, Found, GitChange, Listing, Process
from oceancode.workspace.diffing import align_lines
from oceancode.workspace.permissions import rule_applies
from oceancode.workspace.workspace import FileChange, Workspace

__all__ = [
    "API_VERSION",
    "AgentSummary",
    "AgentTypeSpec",
    "Answer",
    "Attachment",
    "Attempt",
    "Branch",
    "CallDelta",
    "CannotRun",
    "ChangeSummary",
    "ChangedFile",
    "Check",
    "CheckContext",
    "CheckResult",
    "CheckSpec",
    "Client",
    "Command",
    "CommandContext",
    "CommandSpec",
    "ContextPart",
    "ContextUse",
    "DockRenderer",
    "DockRendererSpec",
    "DockRow",
    "Document",
    "EarlierPrompt",
    "Endpoint",
    "Event",
    "Facts",
    "FileChange",
    "FileDiff",
    "FileInfo",
    "Finish",
    "Found",
    "FrontEnd",
    "FrontEndSpec",
    "GitChange",
    "HookedAgent",
    "HookedCall",
    "HttpRequest",
    "HttpResponse",
    "Image",
    "InstructionContext",
    "InstructionSource",
    "Instructions",
    "InstructionsSpec",
    "Job",
    "Json",
    "Launch",
    "Listing",
    "LiveSession",
    "Message",
    "ModeSummary",
    "ModelInfo",
    "ModelSummary",
    "Option",
    "OptionalField",
    "OriginalRun",
    "Overview",
    "Part",
    "Pick",
    "PickContext",
    "Picker",
    "PickerSpec",
    "PlanRow",
    "PluginInfo",
    "Price",
    "Process",
    "Project",
    "ProofLine",
    "Provider",
    "ProviderError",
    "ProviderSpec",
    "ProviderSummary",
    "Request",
    "Rewound",
    "Rule",
    "Ruling",
    "RunHook",
    "RunHookSpec",
    "Scope",
    "SearchResult",
    "SessionContext",
    "SessionSummary",
    "SettingsSpec",
    "SetupFile",
    "SetupReaderSpec",
    "SlashCommand",
    "Source",
    "Spending",
    "StoredSession",
    "SubcommandSpec",
    "Subscription",
    "SuiteChange",
    "Text",
    "TextDelta",
    "Thinking",
    "ThinkingDelta",
    "Timeline",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "ToolHook",
    "ToolHookSpec",
    "ToolOutput",
    "ToolResult",
    "ToolSource",
    "ToolSourceSpec",
    "ToolSpec",
    "UndoOutcome",
    "Usage",
    "WaitingCard",
    "Watcher",
    "WatcherSpec",
    "Workspace",
    "WorkspaceSpec",
    "align_lines",
    "answer_command",
    "attach",
    "clip",
    "excerpt",
    "format_duration",
    "hookimpl",
    "http_request",
    "is_failure",
    "list_plugins",
    "live_sessions",
    "load_project",
    "open_stream",
    "parse_document",
    "parse_duration",
    "prepare_clone",
    "printable",
    "proof_line",
    "proxy_for",
    "read_json",
    "read_text",
    "redactor_for",
    "remove_tree",
    "rule_applies",
    "run_headless",
    "run_options",
    "send_request",
    "session_argument",
    "small_ignored_files",
    "stored_sessions",
    "stream_events",
    "temporary_folder",
    "terminal_notice",
    "terminal_text",
    "throwaway_project",
    "trust_in",
    "trusted_authorities",
    "veiled",
    "wire_items",
]
