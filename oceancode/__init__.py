"""Ocean Code's public API: the names below and `oceancode.testing`. Every other module is private.

Names load on first use, so that importing a plugin costs next to nothing.
"""

from importlib import import_module

from oceancode.version import __version__ as __version__

TYPE_CHECKING = False  # `typing` is slow to import before `cli.main` has paused the collector.

if TYPE_CHECKING:
    from oceancode._api import *  # noqa: F403
else:
    _HOMES = {
        "cli.headless": "run_headless",
        "cli.options": "run_options session_argument",
        "client.attaching": "Attachment attach",
        "client.client": "Client",
        "client.front_ends": "DockRenderer FrontEnd",
        "documents": "Document parse_document read_json read_text",
        "engine.agent.tool_context": "Tool ToolContext",
        "engine.agent.web_search": "SearchResult",
        "engine.services.hook_types": "HookedAgent HookedCall Ruling RunHook ToolHook",
        "engine.services.instructions": "InstructionContext InstructionSource Instructions",
        "engine.services.jobs": "Job",
        "engine.services.session_context": "SessionContext",
        "engine.services.toolbox": "ToolOutput ToolSource",
        "errors": "CannotRun ToolError",
        "excerpts": "excerpt",
        "failure_lines": "is_failure",
        "host.clones": "prepare_clone redactor_for small_ignored_files",
        "host.launch": "Launch",
        "host.live_sessions": "LiveSession WaitingCard live_sessions",
        "host.plugin_list": "PluginInfo list_plugins",
        "host.setup": "load_project",
        "host.slash": "CommandContext SlashCommand",
        "host.stored_session": "stored_sessions ChangeSummary StoredSession",
        "host.subscription": "Subscription",
        "host.throwaway": "throwaway_project trust_in",
        "host.watchers": "Watcher",
        "model.encoding": "HttpRequest wire_items",
        "model.http": "HttpResponse http_request stream_events",
        "model.info": "ModelInfo Price",
        "model.messages": "Image Json Message Text Thinking ToolCall ToolResult",
        "model.network": "proxy_for trusted_authorities",
        "model.provider": "CallDelta Endpoint Finish OptionalField Part Provider ProviderError "
        "Request Source TextDelta ThinkingDelta Usage",
        "model.sending": "open_stream send_request",
        "model.spec": "ProviderSpec",
        "paths": "remove_tree temporary_folder",
        "plugin.hooks": "API_VERSION hookimpl",
        "plugin.specs": "AgentTypeSpec InstructionsSpec RunHookSpec SetupReaderSpec ToolHookSpec "
        "CheckSpec CommandSpec DockRendererSpec FrontEndSpec PickerSpec "
        "SettingsSpec SubcommandSpec ToolSourceSpec ToolSpec WatcherSpec WorkspaceSpec",
        "proof.originals": "OriginalRun SuiteChange",
        "proof.wording": "ProofLine proof_line",
        "protocol.cards": "answer_command Answer Option",
        "protocol.commands": "Command",
        "protocol.events": "PlanRow",
        "protocol.live": "DockRow Event",
        "protocol.queries": "AgentSummary Branch ContextPart ContextUse EarlierPrompt Facts "
        "FileDiff ModeSummary ModelSummary Overview ProviderSummary Rewound Scope SessionSummary "
        "Spending Timeline UndoOutcome",
        "settings.claims": "veiled",
        "settings.project": "Project",
        "settings.setup_files": "Rule SetupFile",
        "terminal": "terminal_text",
        "text": "clip format_duration parse_duration printable terminal_notice",
        "workflow.check_context": "Check CheckContext",
        "workflow.check_results": "Attempt CheckResult",
        "workflow.picking": "Pick PickContext Picker",
        "workspace.backend": "ChangedFile FileInfo Found GitChange Listing Process",
        "workspace.diffing": "align_lines",
        "workspace.permissions": "rule_applies",
        "workspace.workspace": "FileChange Workspace",
    }
    _MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'oceancode' has no attribute {name!r}")
        return getattr(import_module(f"oceancode.{_MODULES[name]}"), name)
