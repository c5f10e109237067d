"""The `mcp` section of `oceancode.json`, which maps each server's name to its settings."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import ClassVar, Literal

from oceancode import parse_duration


@dataclass
class ServerSettings:
    __pydantic_config__: ClassVar = {"extra": "forbid", "use_attribute_docstrings": True}

    command: str = ""
    """The program of a server that speaks on stdio."""
    args: list[str] = field(default_factory=list)
    """Its arguments. No shell reads them."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables to add to its environment."""
    cwd: str = "."
    """Its working folder, from the project's root."""
    url: str = ""
    """The address of a server that speaks streamable HTTP."""
    headers: dict[str, str] = field(default_factory=dict)
    """Sent with each request to it."""
    type: Literal["stdio", "http", "streamable-http"] | None = None
    """Not needed. It is accepted so that an entry can be pasted from another client."""
    enabled: bool = True
    """Whether to use this server."""
    tools: list[str] = field(default_factory=lambda: ["*"])
    """Patterns of the tools to offer."""
    read_only: bool | list[str] = False
    """The tools that change nothing, which read-only agents get too: all, or by pattern."""
    start_timeout: str = "20s"
    """How long it may take to start and list its tools."""
    timeout: str = "2m"
    """How long one call may take."""

    def __post_init__(self) -> None:
        if self.enabled and bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise ValueError('"url" must begin with https:// or http://')
        if self.headers if self.command else self.args or self.env:
            raise ValueError('"args" and "env" go with "command", and "headers" with "url"')
        for key in ("start_timeout", "timeout"):
            try:
                parse_duration(getattr(self, key))
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None

    def offers(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.tools)

    def only_reads(self, tool: str) -> bool:
        if isinstance(self.read_only, bool):
            return self.read_only
        return any(fnmatchcase(tool, pattern) for pattern in self.read_only)


Servers = dict[str, ServerSettings]
