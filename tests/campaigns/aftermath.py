"""What must hold after any kills: all is booked, undo is exact, and no stray file is left."""

import asyncio
import json
import os
import re
import shutil
import tempfile
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from oceancode import CannotRun, Usage
from oceancode.host.undoing import project_undo
from oceancode.paths import cache_dir, config_dir, data_dir, project_data_dir
from oceancode.session.store import SessionStore
from oceancode.testing.script import player

PRICE = {"input": 1, "output": 5, "cached": 1}
"""Dollars a million tokens."""
CAP = 10_000
"""No session comes near it. It only changes how a lost request is booked."""
_STORE = r"HEAD|config|index|info/attributes|objects/(\w\w/\w{38}|pack/pack-\w+\.(pack|idx|rev))"
_SESSION = r"log\.jsonl|lock|checkpoint|milestones/\d+|blobs/\w{64}|output/\w[\w-]*\.(log|md|txt)"
_PROJECT = (
    rf"sessions/[\w-]+/({_SESSION})|(undo|snapshots)/({_STORE})"
    r"|undo/(lock|inventory|tidied|runs/[\d-]+\.journal)"
    r"|copies/landing\.lock|patches/[\w-]+\.patch|prompts\.json|preflight\.json"
)
_MUST_BE_EMPTY = ("scratch", "work", "copies")


class Bills:
    """A script that bills each request as it arrives, whether or not its answer is ever read."""

    def __init__(self, script):
        self._play, self._lock, self.sent = player(script), threading.Lock(), []

    def __call__(self, seen):
        with self._lock:
            # No two bills are alike, so a booking cannot stand in for another.
            usage = Usage(len(json.dumps(seen.body)) // 4, 20 + len(self.sent))
            self.sent.append((usage.input, usage.output))
        return replace(self._play(seen), usage=usage)


class Aftermath:
    """Made before the first life of a session, whose processes must be given `env`."""

    def __init__(self, project):
        self._project, self._tree = project, _tree(project.root)
        # pytest's folders are too deep for a socket, and /tmp would be used in their place.
        self._own = Path(tempfile.mkdtemp())
        self.env = {name: str(self._own) for name in ("TMPDIR", "XDG_RUNTIME_DIR")}

    def check(self, bills, *, capped, was_killed=False):
        if was_killed:
            asyncio.run(self._reopen())
        self._check_bills(bills, capped)
        self._check_strays()
        asyncio.run(self._undo_every_run())
        now = _tree(self._project.root)
        changed = sorted(path for path in now | self._tree if now.get(path) != self._tree.get(path))
        assert not changed, f"undo did not put back: {changed}"
        self._own.rmdir()
        shutil.rmtree(project_data_dir(self._project.root))

    async def _reopen(self):
        async with self._project.open([], resume="last", interactive=False):
            pass

    def _check_bills(self, bills, capped):
        """Without a cap, the answer to a lost request is unknown, and only its prompt is booked."""
        (session,) = SessionStore(self._project.root).summaries()
        log = project_data_dir(self._project.root) / "sessions" / session["id"] / "log.jsonl"
        booked = {}
        for number, event in enumerate(map(json.loads, log.read_bytes().splitlines())):
            if event["type"] in ("reserved", "spend"):
                booked[event.get("id") or event.get("reservation") or number] = event
            elif event["type"] == "released":
                del booked[event["id"]]
        assert session["cost"] == pytest.approx(sum(each["cost"] for each in booked.values()))
        tokens = Counter((e["tokens"]["input"], e["tokens"]["output"]) for e in booked.values())
        lost, guessed = Counter(bills.sent) - tokens, tokens - Counter(bills.sent)
        assert lost.total() <= guessed.total(), f"requests were never booked: {list(lost)}"
        due = _dollars(bills.sent if capped else Counter(bills.sent) - lost)
        assert due <= session["cost"] + 1e-6, "more was billed than booked"
        self.money = f"billed ${_dollars(bills.sent):.4f}, booked ${session['cost']:.4f}"

    def _check_strays(self):
        root, data = self._project.root, project_data_dir(self._project.root)
        strays = [*self._own.iterdir(), *root.glob(".git/**/*.lock")]
        strays += (root / path for path in _tree(root).keys() - self._tree if "/." in f"/{path}")
        strays += _files_but(data, _PROJECT)
        strays += (each for name in _MUST_BE_EMPTY for each in data.glob(f"**/{name}/*/"))
        strays += (each for each in data.glob("*") if each.name.startswith((".", "tmp")))
        strays += _files_but(data_dir(), "projects/.*")
        strays += _files_but(config_dir(), r"oceancode\.json")
        strays += _files_but(cache_dir(), r"parsed/\w{32}|sandbox/[^/]+/(\w[^/]*/?)+")
        assert not strays, f"stray files: {[str(each) for each in strays]}"

    async def _undo_every_run(self):
        assert _tree(self._project.root) != self._tree, "there is nothing to undo"
        while True:
            try:
                await project_undo(self._project.root).undo()
            except CannotRun as refusal:
                assert "Nothing to undo" in refusal.detail
                return


def _dollars(bills):
    return sum(read * PRICE["input"] + written * PRICE["output"] for read, written in bills) / 1e6


def _files_but(folder, expected):
    found = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    links = (each for each in folder.glob("*/*") if each.is_symlink())
    return [f for f in {*found, *links} if not re.fullmatch(expected, str(f.relative_to(folder)))]


def _tree(root):
    paths = {str(path.relative_to(root)): path for path in root.rglob("*")}
    return {
        name: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for name, path in paths.items()
        if name.partition("/")[0] != ".git"
    }
