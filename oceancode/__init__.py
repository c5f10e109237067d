"""Ocean Code's public API: the names below and `oceancode.testing`. Every other module is private.

Names load on first use, so that importing a plugin costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from oceancode._api import *  # noqa: F403
else:
    _HOMES = {
        "cli.options": "run_options session_argument",
        "client.client": "Client",
        "host.launch": "Launch",
        "host.plugin_list": "PluginInfo list_plugins",
        "host.setup": "load_project",
        "host.slash": "CommandContext",
        "host.stored_session": "ChangeSummary StoredSession",
        "workflow.check_context": "CheckContext",
        "workflow.check_results": "Attempt CheckResult",
        "workflow.picking": "Pick PickContext",
        "engine.services.jobs": "Job",
        "engine.services.session_context": "SessionContext",
        "engine.agent.tool_context": "ToolContext",
        "engine.services.toolbox": "ToolOutput",
        "errors": "CannotRun ToolError",
        "model.http": "HttpResponse http_request stream_events wire_items",
        "model.info": "ModelInfo Price",
        "model.messages": "Image Json Message Text Thinking ToolCall ToolResult",
        "model.provider": "CallDelta Endpoint Finish Part Provider ProviderError Request "
        "TextDelta ThinkingDelta Usage",
        "plugin.hooks": "API_VERSION hookimpl",
        "plugin.specs": "CheckSpec CommandSpec DockRendererSpec FrontEndSpec PickerSpec "
        "ProviderSpec SettingsSpec SubcommandSpec ToolSourceSpec ToolSpec WatcherSpec",
        "protocol.commands": "Command",
        "protocol.cards": "Answer Option",
        "protocol.live": "DockRow Event",
        "settings.project": "Project",
        "text": "clip format_duration parse_duration printable terminal_notice",
        "workspace.backend": "FileInfo Found Listing Process",
        "workspace.diffing": "align_lines",
        "workspace.workspace": "FileChange Workspace",
    }
    _MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'oceancode' has no attribute {name!r}")
        return getattr(import_module(f"oceancode.{_MODULES[name]}"), name)
