"""What `--ak NAME=VALUE` takes, and the settings that follow from it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import json5
from harbor.agents.options import Cli, InstalledAgentOptions
from harbor.models.task.config import MCPServerConfig
from pydantic import Field, field_validator

_LONGEST_OUTAGE = 600
_UNITS = {"h": 3600, "m": 60, "s": 1, "": 1}

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Options(InstalledAgentOptions):
    source: str | None = Field(
        default=None,
        description="A checkout of Ocean Code, its wheel, or git+URL@REF. "
        "The default is where this adapter came from.",
    )
    mode: str | None = Field(default=None, description="A work mode's id, or a diagram file.")
    reasoning_effort: Annotated[Effort | None, Cli("--effort")] = Field(
        default=None, description="How hard the model thinks."
    )
    max_cost: Annotated[float | None, Cli("--max-cost")] = Field(
        default=None, gt=0, allow_inf_nan=False, description="The cap for each trial, in USD."
    )
    max_steps: Annotated[int | None, Cli("--max-steps")] = Field(
        default=None, gt=0, description="The most steps for each trial."
    )
    max_time: float | None = Field(
        default=None, ge=1, allow_inf_nan=False, description="Stop sooner than the task asks: 10m."
    )
    test_command: Annotated[str | None, Cli("--test-command")] = Field(
        default=None, description="The command for a mode's tests check."
    )

    @field_validator("max_time", mode="before")
    @classmethod
    def _in_seconds(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if not re.fullmatch(r"(\d+h)?(\d+m)?(\d+s?)?", value):
            raise ValueError("write it like 90s, 45m or 1h30m")
        return sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\D?)", value))

    @field_validator("version")
    @classmethod
    def _no_version(cls, value: str | None) -> None:
        if value:
            raise ValueError("Ocean Code is not on PyPI; name a release as source=git+URL@REF")

    def diagram(self) -> tuple[str, str] | None:
        """Return the id and the text of the diagram file, if `mode` names one."""
        if not (self.mode and self.mode.lower().endswith((".json", ".jsonc"))):
            return None
        text, diagram = _read(path := Path(self.mode).expanduser())
        return str(diagram.get("id", path.stem)), text

    def settings(self, servers: list[MCPServerConfig], seconds: int | None) -> dict[str, Any]:
        """Return the user's `config`, with what the task needs."""
        settings = dict(self.config) if isinstance(self.config, dict) else {}
        if isinstance(self.config, str | Path):
            settings = _read(Path(self.config).expanduser())[1]
        # An outage that used up the task's time would be scored as the agent's own failure.
        patience = min(_LONGEST_OUTAGE, seconds / 2) if seconds else _LONGEST_OUTAGE
        settings["retry"] = {"give_up_seconds": patience, **_section(settings, "retry")}
        if servers:
            settings["mcp"] = _section(settings, "mcp") | {s.name: _server(s) for s in servers}
        if self.disable_web_search:
            plugins = _section(settings, "plugins")
            settings["plugins"] = plugins | {"disabled": [*plugins.get("disabled", []), "search"]}
        return settings


def _server(server: MCPServerConfig) -> dict[str, Any]:
    if server.transport == "stdio":
        return {"command": server.command, "args": server.args}
    return {"url": server.url} | ({"type": "sse"} if server.transport == "sse" else {})


def _section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(section := settings.get(key, {}), dict):
        raise ValueError(f'"{key}" in the config must be an object')
    return section


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        data = json5.loads(text := path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read as JSON with comments: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{path} must hold one JSON object")
    return text, data
