"""Reports which paths were touched since the last report, so that no step has to check them all.

Linux queues each event before the write that caused it returns, so the report is exact. Wherever it
would not be, the feed reports that it does not know, and every file is checked.
"""

import errno
import sys
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.spelling import ignores_case

_LOCAL_DISKS = (
    "bcachefs",
    "btrfs",
    "ext2",
    "ext3",
    "ext4",
    "f2fs",
    "overlay",
    "tmpfs",
    "xfs",
    "zfs",
)
"""The feed trusts only these file systems.

On a shared one, other machines' writes make no event.
"""


class ChangeFeed:
    """The fallback feed, which never knows what was touched."""

    def follow(self, folder: str) -> None:
        """Start watching `folder`. Call this before listing the folder."""

    def take(self) -> dict[str, bool] | None:
        """Return the paths touched since the last call, or None if any path may have been.

        Each path maps to whether everything below it must be checked too.
        """
        return None

    def close(self) -> None:
        pass


def open_feed(root: Path) -> ChangeFeed:
    if sys.platform == "linux":
        # inotify can fail, for example when the user's limit of instances is reached.
        with suppress(OSError):
            if _disk_kind(root) in _LOCAL_DISKS and not ignores_case(root):
                return _Inotify(root)
    return ChangeFeed()


def _disk_kind(root: Path) -> str:
    """Return the file system type of the last mount that holds `root`.

    If a mount below `root` is not a local disk, return the type of that mount instead.
    """
    kind = ""
    for line in Path("/proc/self/mounts").read_text(errors="surrogateescape").splitlines():
        _, mount_point, mounted, *_ = line.split(" ")
        folder = Path(mount_point.replace("\\040", " "))
        if root.is_relative_to(folder):
            kind = mounted
        elif folder.is_relative_to(root) and mounted not in _LOCAL_DISKS:
            return mounted
    return kind


if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _RENAMING = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
    _WRITING = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
    _WATCHED = _RENAMING | _WRITING | flags.MOVE_SELF | flags.ONLYDIR | flags.EXCL_UNLINK

    class _Inotify(ChangeFeed):
        def __init__(self, root: Path) -> None:
            self._root = root
            self._kernel = INotify()
            self._folders: dict[int, str] = {}

        def follow(self, folder: str) -> None:
            if self._kernel.closed:
                return
            try:
                self._folders[self._kernel.add_watch(self._root / folder, _WATCHED)] = folder
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                    self.close()  # The user's limit of watches is reached.

        def take(self) -> dict[str, bool] | None:
            if self._kernel.closed:
                return None
            touched: dict[str, bool] = {}
            unknown = False
            for watch, mask, _, name in self._kernel.read(timeout=0):
                folder = self._folders.get(watch)
                if mask & flags.IGNORED:
                    self._folders.pop(watch, None)
                if name and folder is not None:
                    path = f"{folder}/{name}" if folder else name
                    touched[path] = touched.get(path, False) or bool(mask & _RENAMING)
                elif folder == "" or mask & (flags.Q_OVERFLOW | flags.UNMOUNT):
                    unknown = True
            return None if unknown else touched

        def close(self) -> None:
            self._kernel.close()
