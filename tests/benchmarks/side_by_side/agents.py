"""How each agent is pointed at the model, and run with nobody there to approve a command."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from side_by_side.model import Call

PROMPT = "Run the commands that you are given, and then say so."
KEY = "not-a-real-key"


@dataclass
class Agent:
    """In `variables` and `files`, $URL stands for the model and $TMP for a scratch folder."""

    name: str
    command: list[str]
    call: Callable[[str], Call]
    """Makes the tool call that runs a shell command."""
    variables: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    """The settings files, by their path from the home folder."""
    is_peer: bool = True
    is_sandboxed: bool = False


CLAUDE_CODE = Agent(
    "Claude Code",
    ["claude", "-p", PROMPT, "--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    lambda line: Call("Bash", {"command": line}),
    {
        "ANTHROPIC_BASE_URL": "$URL",
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_TMPDIR": "$TMP",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    },
)

CODEX_SETTINGS = """\
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
base_url = "$URL/v1"
env_key = "SCRIPTED_API_KEY"
"""
CODEX = Agent(
    "Codex",
    ["codex", "exec", "--sandbox", "danger-full-access", PROMPT],
    # The default model reaches the shell through a tool that takes JavaScript.
    lambda line: Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': line})}));"),
    {"SCRIPTED_API_KEY": KEY},
    {".codex/config.toml": CODEX_SETTINGS},
)

PI_PROVIDER = {
    "api": "openai-completions",
    "baseUrl": "$URL/v1",
    "apiKey": KEY,
    "models": [{"id": "m", "contextWindow": 200_000}],
}
PI = Agent(
    "pi",
    ["pi", "-p", PROMPT, "--provider", "scripted", "--model", "m"],
    lambda line: Call("bash", {"command": line}),
    {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"},
    {".pi/agent/models.json": json.dumps({"providers": {"scripted": PI_PROVIDER}})},
)

SANDBOXED = Agent(
    "Ocean Code, sandboxed",
    ["oceancode", "-p", PROMPT, "--model", "openai-compatible/m"],
    lambda line: Call("bash", {"command": line}),
    {"OPENAI_COMPATIBLE_BASE_URL": "$URL/v1", "OPENAI_COMPATIBLE_API_KEY": KEY},
    is_peer=False,
    is_sandboxed=True,
)
UNCONFINED = replace(
    SANDBOXED, name="Ocean Code, `--yes`", command=[*SANDBOXED.command, "--yes"], is_sandboxed=False
)

AGENTS = {
    "yes": UNCONFINED,
    "sandboxed": SANDBOXED,
    "claude": CLAUDE_CODE,
    "codex": CODEX,
    "pi": PI,
}
