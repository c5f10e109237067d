"""The far side's first program. It unpacks our code, which follows it on stdin.

It runs in whatever Python is there, so it uses nothing recent before it has checked the version.
"""

import io
import os
import shutil
import sys
import tempfile
import zipfile

CODE_SIZE = 0


def main() -> None:
    if tuple(sys.version_info) < (3, 11):
        found = sys.version.split()[0]
        sys.exit("it has Python " + found + ", and 3.11 or newer is needed")
    if not sys.platform.startswith("linux"):
        sys.exit("it runs " + sys.platform + ", and Linux is needed")
    if not (shutil.which("bash") or shutil.which("bash", path=os.defpath)):
        sys.exit("it has no bash, in which commands run")
    code = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read(CODE_SIZE)))
    folder = os.path.realpath(tempfile.mkdtemp(prefix="oceancode-"))
    code.extractall(folder + "/code")
    sys.path.append(folder + "/code")
    from oceancode.workspace.remote.far.keeper import keep

    keep(folder)


if __name__ == "__main__":
    main()
