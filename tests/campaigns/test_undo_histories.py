"""Random histories of runs, kills, the user's own edits, undos and redos, in two sessions.

Beside the project the test keeps the files as they would be had no run ever happened.
"""

import asyncio
import itertools
import random
import shlex
import shutil
import time

import pytest

from oceancode.errors import CannotRun
from oceancode.host.undoing import project_undo, session_undo
from oceancode.paths import project_data_dir
from oceancode.session.store import SessionStore
from oceancode.testing import TempProject, call
from oceancode.testing.server import ScriptedServer

from .campaign import LONG, SEED

BATCHES, CASES = (20, 100) if LONG else (4, 4)
LINES = 40
SLOTS = {"user": range(2, LINES, 12), "a": range(6, LINES, 12), "b": range(10, LINES, 12)}
"""The lines that each may change. They are apart, so that their changes never clash."""


def tree(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(root)): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in paths
    }


def text(name):
    """The first line says which file it is, wherever it has been moved."""
    return "".join([f"{name}\n", *(f"{name} line {n}\n" for n in range(1, LINES))])


def with_line(content, number, words):
    lines = content.split("\n")
    lines[number] = words
    return "\n".join(lines)


class History:
    def __init__(self, folder, chance):
        self.project, self.mirror = TempProject(folder / "project"), folder / "mirror"
        self.root, self.chance, self.numbers = self.project.root, chance, itertools.count()
        self.sessions, self.may_redo = {}, set()
        self.project.write(".gitignore", "*.log\n")
        for name in ("shared.txt", "shared.log", "a/1.txt", "a/2.log", "b/1.txt", "b/in/2.log"):
            self.project.write(name, text(name)).chmod(chance.choice([0o644, 0o600, 0o755]))
        self.project.write("a/bulky.log", b"\0" + chance.randbytes(1_100_000))
        self.project.commit() if chance.random() < 0.8 else shutil.rmtree(self.root / ".git")
        shutil.copytree(self.root, self.mirror, ignore=lambda *_: [".git"])

    def texts(self, folder="."):
        files = sorted(path for path in (self.root / folder).rglob("*.*") if path.is_file())
        mine = (path for path in files if not path.name.startswith((".", "bulky")))
        return [path for path in mine if ".git" not in path.parts]

    def user_edits(self):
        words = f"user {next(self.numbers)}"
        if self.chance.random() < 0.3:
            name = words.replace(" ", "-") + self.chance.choice([".txt", ".log"])
            for root in (self.root, self.mirror):
                (root / name).write_text(text(name))
            return
        file, number = self.chance.choice(self.texts()), self.chance.choice(SLOTS["user"])
        if (original := self.mirror / file.read_text().partition("\n")[0]).exists():
            for each in (file, original):
                each.write_text(with_line(each.read_text(), number, words))

    def next_call(self, session):
        chance, number = self.chance, next(self.numbers)
        own = self.texts(session)
        fresh = f"{session}/{chance.choice(['', 'new/', 'new/deep/'])}made-{number}"
        fresh += chance.choice([".txt", ".log"])
        kind = chance.choice(
            ["edit", "sed", "append", "write", "make", "mv", "rm", "chmod", "bulky"]
        )
        if kind in ("edit", "sed", "append"):
            file = chance.choice([*own, self.root / "shared.txt", self.root / "shared.log"])
            slot, words = chance.choice(SLOTS[session]), f"{session} wrote {number}"
            if kind == "edit":
                old = file.read_text().split("\n")[slot]
                return call(
                    "edit", path=str(file), old_string=f"\n{old}\n", new_string=f"\n{words}\n"
                )
            sed = f"sed '{slot + 1}s/.*/{words}/' {file}"
            in_place = f'new=$({sed}); echo "$new" > {file}'
            return call(
                "bash", command=in_place if kind == "append" else f"{sed} > t; cat t > {file}; rm t"
            )
        if kind == "write":
            return call("write", path=fresh, content=text(f"made {number}"))
        line = f"mkdir -p $(dirname {fresh}); "
        if kind == "bulky" and session == "a":
            line = chance.choice(
                ["rm -f a/bulky*", "echo x >> a/bulky.log", "mv a/bulky.log a/bulky.bin"]
            )
        elif kind == "make" or not own:
            line += f"printf %s {shlex.quote(text(f'made {number}'))} > {fresh}"
        elif kind == "mv":
            line += f"mv {chance.choice(own)} {fresh}"
        elif kind == "rm":
            line = f"rm -rf {chance.choice([*own, f'{session}/new', f'{session}/in'])}"
        else:
            line = f"chmod {chance.choice([600, 640, 755])} {chance.choice(own)}"
        return call("bash", command=line)

    def script(self, session, last):
        steps = iter(range(self.chance.randint(1, 5)))

        def play(seen):
            if self.chance.random() < 0.4:  # While the model answers.
                self.user_edits()
            return last() if next(steps, None) is None else self.next_call(session)

        return play

    async def run(self, session):
        script = self.script(session, lambda: "Done.")
        run = await self.project.run("go", script, yes=True, resume=self.sessions.get(session))
        assert (run.result["reason"], run.result["warnings"]) == ("done", [])
        self.sessions[session] = run.result["session"]

    async def killed_run(self, session):
        under_way = self.root.with_name(f"under-way-{next(self.numbers)}")
        loop = f"touch {under_way}; for n in $(seq 9999); do echo $n > {session}/.flood-$n; done"
        script = self.script(session, lambda: call("bash", command=loop))
        resume = ["--resume", self.sessions[session]] if session in self.sessions else []
        with ScriptedServer(script) as server:
            flags = ["--yes", "--model", server.model("anthropic"), *resume]
            with self.project.start("-p", "go", *flags, env=server.env("anthropic")) as process:
                process.stdin.close()
                while not under_way.exists():
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.001)
                process.kill()
        self.sessions[session] = SessionStore(self.root).latest().name
        await project_undo(self.root).patch()  # This waits until the run's end is recorded.

    def undo_of(self, session):
        id = self.sessions[session]
        state = next(
            state for folder, state in SessionStore(self.root).states() if folder.name == id
        )
        return session_undo(self.root, id, state)

    async def undo(self, session):
        before = tree(self.root)
        try:
            outcome = await self.undo_of(session).undo()
        except CannotRun as refusal:
            assert "Nothing to undo" in refusal.detail and tree(self.root) == before
            return
        assert outcome["notes"] == []
        if self.chance.random() < 0.5:
            await self.undo_of(session).redo()
            assert tree(self.root) == before
        else:
            self.may_redo.add(session)

    async def redo(self, session):
        before = tree(self.root)
        try:
            await self.undo_of(session).redo()
        except CannotRun as refusal:  # The user has edited a file that the run deleted.
            assert "later changes" in refusal.detail and tree(self.root) == before

    async def play(self):
        for _ in range(self.chance.randint(3, 9)):
            session, roll = self.chance.choice("ab"), self.chance.random()
            may_redo = session in self.may_redo
            self.may_redo.discard(session)
            if may_redo and roll < 0.5:
                self.user_edits()
                await self.redo(session)
            elif roll < 0.2:
                self.user_edits()
            elif roll < 0.4 and session in self.sessions:
                await self.undo(session)
            else:
                await (self.killed_run if roll > 0.94 else self.run)(session)

    async def check(self):
        at_the_end, undone = tree(self.root), 0
        while True:
            try:
                await project_undo(self.root).undo()
            except CannotRun as refusal:
                assert "Nothing to undo" in refusal.detail
                break
            undone += 1
        assert tree(self.root) == tree(self.mirror)
        for _ in range(undone):
            await project_undo(self.root).redo()
        assert tree(self.root) == at_the_end


@pytest.mark.timeout(60 * CASES)
@pytest.mark.parametrize("batch", range(BATCHES))
def test_undoing_every_run_leaves_just_the_users_edits(home, tmp_path, batch):
    for case in range(batch * CASES, (batch + 1) * CASES):
        history = History(tmp_path / f"case-{case}", random.Random(f"{SEED} {case}"))
        try:
            asyncio.run(history.play())
            asyncio.run(history.check())
        except BaseException as error:
            error.add_note(f"Case {case} of seed {SEED}, in {history.root}")
            raise
        shutil.rmtree(project_data_dir(history.root), ignore_errors=True)
        shutil.rmtree(history.root.parent)
