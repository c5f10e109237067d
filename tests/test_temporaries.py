"""What a killed process was making is cleared away, and nothing else is."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from oceancode.paths import clear_leftovers, data_dir, holding, private_dir, temporary_folder
from oceancode.session import live

PRELUDE = """
import os, sys
from pathlib import Path
from oceancode.paths import holding, replace_file, temporary_folder
from oceancode.workspace.local.saving import save
here = Path(sys.argv[1])
def die(*_, **__): os.kill(os.getpid(), 9)
"""


@pytest.fixture
def folder(home, tmp_path):
    private_dir(data_dir())
    return private_dir(tmp_path / "folder")


def killed(folder, source, wrapper=(), **options):
    program = PRELUDE + textwrap.dedent(source)
    command = [*wrapper, sys.executable, "-c", program, folder]
    ended = subprocess.run(command, check=False, **options)
    assert ended.returncode == -signal.SIGKILL


def names(folder):
    return sorted(each.name for each in folder.iterdir())


@pytest.mark.parametrize(
    "source",
    [
        "os.replace = Path.replace = die; replace_file(here / 'file', b'new')",
        "os.fsync = die; save(here / 'file', b'old', b'new')",
        "with temporary_folder(here) as made: (made / 'in').touch(); made.chmod(0o500); die()",
    ],
)
def test_what_a_kill_left_is_cleared(folder, source):
    (folder / "file").write_text("old")
    killed(folder, source)
    assert len(names(folder)) == 2
    clear_leftovers()
    assert (names(folder), (folder / "file").read_text()) == (["file"], "old")
    assert names(data_dir() / "temporaries") == []


@pytest.mark.parametrize("mode", [0o500, 0])
def test_a_temporary_that_was_made_read_only_is_removed(folder, mode):
    source = f"""
with temporary_folder(here) as made:
    (made / "in/most").mkdir(parents=True)
    (made / "in").chmod({mode})
    made.chmod({mode})
die()
"""
    # Permissions bind root only once it has given up these rights.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    killed(folder, source, plain if os.geteuid() == 0 else [])
    assert names(folder) == []


@pytest.mark.parametrize(
    "source",
    [
        "Path.rename = die; store.create()",
        "store.create(); Path.replace = os.replace = die; store.put(b'new')",
        "store.git = die; asyncio.run(store.overlay('tree', {'file': None}))",
    ],
)
def test_a_kill_leaves_nothing_in_a_store_of_snapshots(folder, source):
    opening = "import asyncio; from oceancode.workspace.local.snapshots.store import SnapshotStore"
    killed(folder, f"{opening}; store = SnapshotStore(here, here / 'store'); {source}")
    clear_leftovers()
    assert names(folder) in ([], ["store"]) and not list(folder.glob("store/scratch/*"))


def test_the_new_content_of_a_file_that_may_be_torn_is_kept(folder):
    (folder / "file").write_text("old")
    (folder / "twin").hardlink_to(folder / "file")
    killed(folder, "os.ftruncate = die; save(here / 'file', b'old', b'n')")
    clear_leftovers()
    assert [each.read_text() for each in folder.glob(".*")] == ["n"]


def test_a_temporary_in_use_is_left_alone(folder):
    with temporary_folder(folder) as made, holding(made) as held:
        clear_leftovers()
        assert made.is_dir() and held
    assert names(folder) == names(data_dir() / "temporaries") == []


def test_a_child_keeps_a_temporary_after_its_parent_has_died(folder):
    source = """
        import subprocess
        with temporary_folder(here) as made, holding(made) as held:
            subprocess.Popen(["cat"], pass_fds=held)
            die()
    """
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as feeder:
        killed(folder, source, stdin=feeder.stdout)
        clear_leftovers()
        assert len(names(folder)) == 1
    while names(folder):
        clear_leftovers()


@pytest.mark.parametrize("content", ["", "{folder}", "{folder}/file", "\0"])
def test_a_note_that_was_cut_short_removes_nothing(folder, content):
    (folder / "file").touch()
    note = private_dir(data_dir() / "temporaries") / "0123456789ab"
    note.write_text(content.format(folder=folder))
    clear_leftovers()
    assert names(folder) == ["file"] and not note.exists()


async def test_opening_a_session_clears_what_the_dead_have_left(project, folder):
    killed(folder, "with temporary_folder(here): die()")
    link, socket = live.link_path("gone", 1), live.socket_path("gone", 1)
    private_dir(link.parent)
    link.symlink_to(folder)
    socket.touch()
    async with project.open([]):
        assert names(folder) == [] and not (link.is_symlink() or socket.exists())
