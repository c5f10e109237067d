"""Real commands, under each sandbox that this machine has."""

import asyncio
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from oceancode.errors import ToolError
from oceancode.redaction import Secrets
from oceancode.settings.project import Project
from oceancode.workspace.backend import Rights
from oceancode.workspace.local import processes
from oceancode.workspace.local.processes import Processes, output, reaper
from oceancode.workspace.local.processes import process as one_process
from oceancode.workspace.place import Place

SANDBOXES = ["bubblewrap", "landlock", "seatbelt"]
OWN, READ_ONLY = Rights(), Rights(read_only=True)
GIT = "git -c user.name=t -c user.email=t@example.com"
PYTHON = shlex.quote(sys.executable)
# One child in the shell's group, one in a group of its own, one in a session of its own.
FAMILY = f"""sleep 300 &
{PYTHON} -c 'import os, time; os.setpgid(0, 0); print("group"); time.sleep(300)' &
{PYTHON} -c 'import os, time; os.setsid(); print("session"); time.sleep(300)' &
wait"""


@pytest.fixture
def place(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / "a.txt").write_text("one\n")
    return Place(root, root)


@pytest.fixture
async def shell(tmp_path, home):
    running = Processes(
        Project(tmp_path, tmp_path), {"SOME_API_KEY"}, tmp_path / "output", Secrets()
    )
    yield running
    await running.close()


def under(*levels):
    return pytest.mark.parametrize("level", levels, indirect=True)


async def run(shell, command, place, rights=OWN):
    process = await shell.spawn_with(command, place, rights)
    return await process.wait(), process.output()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def living_in(folder):
    found = psutil.process_iter(["cwd"])
    here = (each for each in found if each.info["cwd"] == str(folder))
    return [each for each in here if reaper.is_alive(each.pid)]


@pytest.mark.parametrize("pidfd", [True, False])
async def test_exit_code_and_both_streams(shell, place, tmp_path, monkeypatch, pidfd):
    if not pidfd:
        monkeypatch.delattr(os, "pidfd_open", raising=False)
    pieces = []
    process = shell.spawn(r"cat a.txt; printf 'two \xff' >&2; exit 3", place)
    process.on_output = pieces.append
    assert await process.exited == 3
    assert process.output() == "one\ntwo \ufffd"
    assert b"".join(pieces) == b"one\ntwo \xff"
    assert not (tmp_path / "output").exists()


async def test_nothing_waits_for_a_person(shell, place):
    command = f"git init -q; git add .; cat; {GIT} commit; read x </dev/tty || echo no terminal"
    _, text = await run(shell, command, place)
    assert "empty commit message" in text
    assert text.endswith("no terminal\n")


async def test_keys_are_hidden_and_a_places_variables_added(shell, place, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")
    place.env = {"EXTRA": "yes"}
    assert await run(shell, "echo ${SOME_API_KEY-unset} $EXTRA", place) == (0, "unset yes\n")


@pytest.mark.parametrize(
    ("command", "cause"),
    [("a\0b", "NUL"), ("x" * 3_000_000, "too long"), ("\ud800", "could not start")],
    ids=["nul", "long", "surrogate"],
)
async def test_a_command_that_cannot_start(shell, place, command, cause):
    with pytest.raises(ToolError, match=cause):
        shell.spawn(command, place)
    assert await run(shell, "true", place) == (0, "")


async def test_a_working_folder_that_is_gone(shell, place):
    with pytest.raises(ToolError, match="is gone"):
        shell.spawn("true", Place(place.root, place.root / "gone"))


async def test_cancelling_a_waiter_leaves_the_command_alone(shell, place):
    process = shell.spawn("until [ -e go ]; do sleep 0.01; done; echo done", place)
    for waiter in (process.wait(), process.exited):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(waiter, 0.01)
    (place.root / "go").touch()
    assert (await process.wait(), process.output()) == (0, "done\n")


@under(*SANDBOXES, "rules")
async def test_a_child_left_behind_holds_up_nothing_and_ends_at_close(
    shell, place, level, monkeypatch
):
    monkeypatch.setattr(processes, "_SWEEP_SECONDS", 0)
    code, text = await run(shell, "set -m; sleep 300 & echo $TMPDIR", place, READ_ONLY)
    await asyncio.sleep(0.05)
    assert code == 0
    assert living_in(place.root)
    assert Path(text.strip()).is_dir()
    await shell.close()
    assert not living_in(place.root)
    assert not Path(text.strip()).exists()


@under(*SANDBOXES, "rules")
async def test_kill_ends_the_whole_tree_and_no_other(shell, place, tmp_path, level):
    bystander = shell.spawn("sleep 300", Place(tmp_path, tmp_path))
    process = await shell.spawn_with(FAMILY, place, READ_ONLY)
    await until(lambda: "group" in process.output() and "session" in process.output())
    process.kill()
    process.kill()
    assert await process.wait() == 128 + signal.SIGKILL
    await until(lambda: not living_in(place.root))
    assert not bystander.exited.done()


@under(*SANDBOXES, "rules")
@pytest.mark.parametrize("reported", [True, False])
async def test_no_command_survives_our_sudden_death(place, level, reported):
    script = f"""if True:
        import asyncio, pathlib
        from oceancode.workspace import place
        from oceancode.workspace.local import processes
        from oceancode.workspace.local.processes import orphan_guard
        from oceancode.redaction import Secrets
        from oceancode.settings.project import Project
        from oceancode.workspace.backend import Rights

        async def main():
            if not {reported}:  # as if we died between starting it and saying so
                orphan_guard.OrphanGuard.started = lambda *_: None
                processes._SWEEP_SECONDS = 300
            root = pathlib.Path({str(place.root)!r})
            shell = processes.Processes(Project(root, root), [], root / "out", Secrets())
            command = 'echo "$TMPDIR"; ' + {FAMILY!r}
            process = await shell.spawn_with(command, place.Place(root, root), Rights(False, True))
            while not ("group" in process.output() and "session" in process.output()):
                await asyncio.sleep(0.01)
            print(process.output().splitlines()[0], flush=True)
            await asyncio.sleep(300)

        asyncio.run(main())
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as engine:
        temp = Path(engine.stdout.readline().decode().strip())
        before = len(living_in(place.root))
        engine.kill()
    assert before >= 4
    await until(lambda: not living_in(place.root) and not temp.exists())


async def test_long_output_is_cut_and_saved(shell, place):
    _, text = await run(shell, "seq 100000", place)
    mark = r"\[… ([\d,]+) characters left out …\] \[(\S+) has the whole output\.\]"
    head, left_out, path, tail = re.fullmatch(rf"(.*\n){mark}\n(.*)", text, re.S).groups()
    whole = "".join(f"{number}\n" for number in range(1, 100001))
    assert len(text) <= output.SHOWN
    assert whole.startswith(head)
    assert whole.endswith("\n" + tail)
    assert len(head) + int(left_out.replace(",", "")) + len(tail) == len(whole)
    assert Path(path).read_text() == whole
    assert Path(path).stat().st_mode & 0o077 == 0


async def test_a_flood_leaves_the_loop_running_and_the_disk_capped(
    shell, place, tmp_path, monkeypatch
):
    monkeypatch.setattr(output, "SAVED_PER_COMMAND", 100_000)
    monkeypatch.setattr(output, "SAVED_IN_ALL", 250_000)
    for _ in range(4):
        process = shell.spawn("yes &", place)
        await process.wait()
        await until(lambda: "has the first 100,000 bytes" in process.output())  # noqa: B023
        assert await run(shell, "echo alive", place) == (0, "alive\n")
        process.kill()
    await shell.close()
    assert [file.stat().st_size for file in (tmp_path / "output").iterdir()] == [100_000] * 2


async def test_a_flood_is_slowed_in_the_end_but_loses_nothing(shell, place, monkeypatch):
    monkeypatch.setattr(one_process, "_READ_AT_FULL_SPEED", 0)
    assert (await run(shell, "seq 100000", place))[1].endswith("99999\n100000\n")
    monkeypatch.setattr(one_process, "_REST_SECONDS", 300)
    pieces = []
    shell.spawn("yes", place).on_output = pieces.append
    await until(lambda: pieces)
    await run(shell, "sleep 0.1", place)
    assert len(pieces) == 1


@pytest.mark.parametrize("split", range(11))
def test_a_secret_is_not_saved_however_it_arrives(tmp_path, split):
    capture = output.Capture(output.OutputFolder(tmp_path, Secrets(["0123456789abcd", "", "x"])))
    for piece in (b"x" * 30_000 + b"0123456789"[:split], b"0123456789abcd"[split:] + b"x"):
        capture.add(piece)
        capture.text()
    capture.close()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["x" * 30_000 + "[key hidden]x"]


async def test_a_disk_that_takes_nothing_only_loses_the_rest(shell, place, tmp_path):
    (tmp_path / "output").write_text("a file where the folder should be")
    code, text = await run(shell, "seq 100000", place)
    assert code == 0
    assert "could not be saved" in text
    assert text.endswith("99999\n100000\n")


async def test_finished_commands_leave_nothing_behind(shell, place, monkeypatch):
    monkeypatch.setattr(processes, "_SWEEP_SECONDS", 0.01)
    await run(shell, "true", place)
    before = psutil.Process().num_fds()
    for _ in range(50):
        await run(shell, "seq 10000", place)
    await until(lambda: not shell._sessions and not shell._detached)
    assert psutil.Process().num_fds() <= before


@under(*SANDBOXES)
@pytest.mark.parametrize("where", ["copy", "project/data/copy"])
async def test_a_copy_reads_the_original_but_writes_only_elsewhere(
    shell, place, tmp_path, level, where
):
    await run(shell, f"git init -q; git add .; {GIT} commit -qm one", place)
    await run(shell, f"mkdir ../cache; git clone -q --shared . {tmp_path / where}", place)
    copy = Place(tmp_path / where, tmp_path / where, original=place.root)
    work = f"echo two >> a.txt && {GIT} commit -qam two && touch {tmp_path}/cache/x && rm $(mktemp)"
    assert await run(shell, work, copy) == (0, "")
    for command in ("echo x >> {}/a.txt", "touch {}/new", "rm {}/a.txt", "mv {0} {0}-moved"):
        code, _ = await run(shell, command.format(place.root), copy)
        assert code != 0, command
    assert await run(shell, f"cat {place.root}/a.txt", copy) == (0, "one\n")


def test_a_low_limit_of_open_files_is_raised(tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, usual[1]))
    try:
        Processes(Project(tmp_path, tmp_path), [], tmp_path, Secrets())
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(usual[1], 4096)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
