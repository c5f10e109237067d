"""The `bwrap` command line for a fence."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from oceancode.workspace.sandbox.fence import EVERYWHERE, Fence, path_of
from oceancode.workspace.sandbox.runner.kernel import ROOT_KEEPS

_ACCELERATORS = ("nvidia*", "dri", "kfd", "dxg")


def accelerators() -> list[Path]:
    """Return the devices of graphics cards, which tests may compute on."""
    return [device for pattern in _ACCELERATORS for device in Path("/dev").glob(pattern)]


def arguments(fence: Fence, walled: Collection[Path]) -> list[str]:
    """Return what goes before a program's own arguments. `walled` paths are covered over."""
    words = ["bwrap", "--cap-drop", "ALL"]
    if os.getuid() == 0:
        words += [word for capability in ROOT_KEEPS for word in ("--cap-add", capability)]
    if EVERYWHERE in fence.writable:
        words += ["--dev-bind", "/", "/"]
    elif fence.closed:
        # Process ids stay the machine's, or `kill 7` outside would hit a stranger. The runner
        # guards signals instead.
        words += ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--unshare-ipc"]
    else:
        words += ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc"]
    # A mount covers those made before it, so the deeper ones come later.
    mounts = sorted(_mounts(fence, walled), key=lambda mount: len(mount[-1].parts))
    words += [str(word) for mount in mounts for word in mount]
    for option, *_, folder in mounts:
        words += ["--remount-ro", str(folder)] if option == "--tmpfs" else []
    return [*words, "--"]


def _mounts(
    fence: Fence, walled: Collection[Path]
) -> Iterator[tuple[str, Path] | tuple[str, Path, Path]]:
    # A mount needs something to lie on. What does not exist is left to the runner.
    for path in filter(os.path.exists, walled):
        if not any(above in walled for above in path.parents):
            yield ("--tmpfs", path) if path.is_dir() else ("--ro-bind", Path(os.devnull), path)
    for path in filter(None, map(path_of, fence.read_only)):
        is_open = path not in walled and any(map(path.is_relative_to, fence.writable))
        if is_open and path.exists() and path.resolve() == path:
            yield "--ro-bind-try", path, path
    for path in fence.visible:
        yield "--ro-bind-try", path, path
    for path in fence.writable:
        if path != EVERYWHERE:
            yield "--bind-try", path, path
    for path in accelerators():
        yield "--dev-bind-try", path, path
