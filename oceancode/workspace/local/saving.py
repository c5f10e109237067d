"""Puts new bytes in a file, so that neither a kill nor a full disk leaves half of them there."""

import errno
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from oceancode.paths import temporary

_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EXDEV, errno.EROFS, errno.ENOTSUP)


def save(path: Path, before: bytes | None, after: bytes) -> None:
    """Save a file whose links are resolved. `before` is its content, or None if it is new."""
    with temporary(path.parent, ".oceancode-", ".tmp") as staged:
        if before is None:
            with suppress(FileExistsError):  # Staging then gives the plainer "Not a directory".
                path.parent.mkdir(parents=True, exist_ok=True)
            _stage(staged, after, 0o666)
            staged.replace(path)
        elif not os.access(path, os.W_OK):  # A rename would get round the file's own mode.
            raise PermissionError(errno.EACCES, "the file is read-only")
        elif not _replace(path, staged, after):
            # A kill can tear this file, so the whole new content must outlast the clearing up.
            spare = path.with_name(f".oceancode-{os.urandom(6).hex()}.tmp")
            try:
                with suppress(OSError):
                    staged.rename(spare)
                _overwrite(path, before, after)
            finally:
                with suppress(OSError):
                    spare.unlink()


def _stage(staged: Path, data: bytes, mode: int) -> None:
    with os.fdopen(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _replace(path: Path, staged: Path, data: bytes) -> bool:
    """Rename a new file into place, unless it cannot stand in for the old one in every way."""
    status = path.stat()
    try:
        _stage(staged, data, 0o600)
        if status.st_nlink > 1:
            return False
        os.chown(staged, status.st_uid, status.st_gid)
        if sys.platform == "linux":
            _copy_attributes(path, staged)
        staged.chmod(stat.S_IMODE(status.st_mode))
        staged.replace(path)
    except OSError as error:
        if error.errno not in (*_CANNOT_REPLACE, errno.EINVAL):
            raise
        return False
    return True


if sys.platform == "linux":

    def _copy_attributes(source: Path, copy: Path) -> None:
        """Copy the extended attributes, which include access control lists and security labels."""
        try:
            names = os.listxattr(source)
        except OSError:  # This file system has no such attributes.
            return
        for name in names:
            os.setxattr(copy, name, os.getxattr(source, name))


def _overwrite(path: Path, before: bytes, after: bytes) -> None:
    """The file grows first, so that a full disk shows before any old byte is touched."""
    descriptor = os.open(path, os.O_WRONLY)
    try:
        _write_at(descriptor, len(before), after[len(before) :])
        _write_at(descriptor, 0, after[: len(before)])
        os.ftruncate(descriptor, len(after))
        os.fsync(descriptor)
    except BaseException:
        with suppress(OSError):
            os.ftruncate(descriptor, len(before))
            _write_at(descriptor, 0, before)
        raise
    finally:
        os.close(descriptor)


def _write_at(descriptor: int, offset: int, data: bytes) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(descriptor, memoryview(data)[done:], offset + done)
