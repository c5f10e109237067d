"""The `workspaces` section of `oceancode.json`, which maps each name to a host or an image."""

import shlex
from dataclasses import dataclass, field
from typing import ClassVar, Literal


@dataclass
class WorkspaceSettings:
    __pydantic_config__: ClassVar = {"extra": "forbid", "use_attribute_docstrings": True}

    ssh: str = ""
    """A host, as `ssh` takes it, such as `me@build-1`."""
    container: str = ""
    """An image, such as `python:3.13`. Each copy gets a container of its own."""
    options: list[str] = field(default_factory=list)
    """More arguments for `ssh`, or for `podman run` or `docker run`. No shell reads them."""
    engine: Literal["podman", "docker"] | None = None
    """What runs the container. By default `podman` if it is installed, and else `docker`."""
    python: str = "python3"
    """The command that starts Python 3.11 or newer there."""

    def __post_init__(self) -> None:
        if bool(self.ssh) == bool(self.container):
            raise ValueError('give either "ssh", a host, or "container", an image')
        name = self.ssh or self.container
        if name.startswith("-") or name.split() != [name]:
            raise ValueError(f'"{name}" is not one host or image; flags belong in "options"')
        if self.engine and not self.container:
            raise ValueError('"engine" is only for a container')
        if not shlex.split(self.python):
            raise ValueError('"python" is blank; write it like "python3.12"')


Workspaces = dict[str, WorkspaceSettings]
