"""The commands that start Python on a host, or in a container."""

import shlex
import shutil
from collections.abc import Sequence

from oceancode import Project
from oceancode_workspaces.settings import WorkspaceSettings

_SSH_OPTIONS = (
    "BatchMode=yes",  # Nobody may be there to type a password.
    "ConnectTimeout=30",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlMaster=no",  # If one copy's connection carried the others, its end would be theirs.
)


def command_for(project: Project, name: str, arguments: Sequence[str]) -> list[str]:
    settings: WorkspaceSettings = project.sections["workspaces"][name]
    program = [*shlex.split(settings.python), *arguments]
    return _over_ssh(settings, program) if settings.ssh else _in_container(settings, program)


def _over_ssh(settings: WorkspaceSettings, program: list[str]) -> list[str]:
    # ssh keeps the first value of each option, so the user's come first.
    ours = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    return ["ssh", *settings.options, *ours, "-T", "--", settings.ssh, shlex.join(program)]


def _in_container(settings: WorkspaceSettings, program: list[str]) -> list[str]:
    engine = settings.engine or ("podman" if shutil.which("podman") else "docker")
    # A log driver would keep all that passes over the line, the project's files too.
    ours = ["--rm", "--interactive", "--log-driver=none", f"--entrypoint={program[0]}"]
    ours += ["--http-proxy=false"] * (engine == "podman")  # A proxy's address may hold a password.
    return [engine, "run", *ours, *settings.options, settings.container, *program[1:]]
