"""Readies a sandbox for a command, with the private folders that it may write."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from oceancode.errors import ToolError
from oceancode.paths import private_dir, temporary_folder
from oceancode.workspace.backend import Network, Rights
from oceancode.workspace.local.processes import environment, reaper
from oceancode.workspace.local.processes.orphan_guard import OrphanGuard
from oceancode.workspace.local.processes.process import LocalProcess
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox.base import Neighbours
from oceancode.workspace.sandbox.caches import use_private_caches
from oceancode.workspace.sandbox.fencing import OwnFolders, also_writable
from oceancode.workspace.sandbox.git_diffs import attributes_file
from oceancode.workspace.sandbox.sandboxes import Sandboxes
from oceancode.workspace.sandbox.support import support
from oceancode.workspace.shell import Command, start_shell


class Confiner:
    def __init__(self, cache: Path, output: Path, guard: OrphanGuard, others: Neighbours) -> None:
        self._cache, self._output, self._guard = cache.resolve(), output, guard
        self._shares_temp = False
        self._attributes: dict[tuple[Path, tuple[str, ...]], Path] = {}
        self.sandboxes = Sandboxes(others)
        self._folders = ExitStack()
        self.temp = self._folders.enter_context(temporary_folder())

    def remove_temp(self) -> None:
        self._folders.close()

    async def prepare(
        self, place: Place, rights: Rights, network: Network | None
    ) -> Callable[[Command, LocalProcess], int]:
        """Return what starts the command. Call that before the next `await`."""
        if not self.temp.is_dir():  # Another user may take a name that was once ours.
            self.remove_temp()
            self.temp = self._folders.enter_context(temporary_folder())
        own, sandbox = OwnFolders(self.temp, self._cache, self._output), None
        is_private = rights.sandboxed or rights.read_only
        if is_private:
            private_dir(own.cache)
            private_dir(own.output)
        for folder in also_writable(place, rights):  # Only a folder that exists can be granted.
            with suppress(OSError):
                folder.mkdir(parents=True)
        if (rights != Rights() or place.original) and _is_enforced(rights):
            sandbox = await self.sandboxes.get(place, rights, own)

        def start(command: Command, process: LocalProcess) -> int:
            self._guard.remove_afterwards(own.temp)
            # A command that leaves the sandbox must find what the others have put there.
            self._shares_temp |= rights.sandboxed
            if is_private or self._shares_temp:
                environment.use_temp_folder(command.env, own.temp)
            if is_private:
                environment.keep_out_of_tmp(command.env, own.temp, place.root)
                environment.keep_git_from_writing(command.env, enforced=bool(sandbox))
                use_private_caches(command.env, own.cache, place.root, read_only=rights.read_only)
            if rights.unreadable:
                attributes = self._git_attributes(place.root, rights.unreadable)
                environment.configure_git(command.env, "core.attributesFile", str(attributes))
            if not sandbox:
                return start_shell(command)
            process.sandbox = sandbox
            command.env[reaper.MARK_VARIABLE] += f"-{sandbox.name}"
            session, process.passage, process.forget = sandbox.start(command, network)
            return session

        return start

    def _git_attributes(self, root: Path, unreadable: tuple[str, ...]) -> Path:
        file = self._attributes.get((root, unreadable))
        if not (file and file.exists()):
            file = self._attributes[root, unreadable] = attributes_file(root, unreadable, self.temp)
        return file


def _is_enforced(rights: Rights) -> bool:
    """Whether the system can hold a command to these rights. If not, only the rules do."""
    found = support()
    if rights.sandboxed and found.lack:
        raise ToolError(f"nothing was run, because {found.lack}")
    if rights.read_only:
        return found.mechanism != "rules"
    return found.supervised or found.mechanism == "bubblewrap"
