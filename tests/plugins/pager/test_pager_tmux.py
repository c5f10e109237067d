"""These tests run the installed program in a real terminal."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest

from oceancode import live_sessions
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Tmux:
    def __init__(self, socket):
        self.socket = socket

    def __call__(self, *arguments, stdin=None):
        command = ["tmux", "-u", "-S", self.socket, "-f", os.devnull, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True).stdout

    def ask(self, variables):
        return self("display-message", "-p", variables).strip()

    def until(self, condition, poke=None):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self("capture-pane", "-p")
            if poke:
                self("send-keys", poke)
            time.sleep(0.1)

    def see(self, text, poke=None):
        self.until(lambda: text in self("capture-pane", "-p"), poke)

    def pager(self):
        (process,) = psutil.Process(int(self.ask("#{pane_pid}"))).children()
        return process

    def close_terminal(self):
        """Close the window that has the pager, and wait until that has gone."""
        pager, window = self.pager(), self.ask("#{window_id}")
        self("new-window", "cat")
        self("kill-window", "-t", window)
        self.until(lambda: not pager.is_running() or pager.status() == psutil.STATUS_ZOMBIE)


@pytest.fixture
def tmux(hosts):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        tmux = Tmux(f"{folder}/socket")
        yield tmux
        tmux("kill-server")


def test_a_session_from_a_paste_to_a_closed_terminal_and_back(tmux, project, monkeypatch):
    project.configure(access="ask")
    pasted = "\n".join(f"\x1b[31mline {number}\x1b[0m 宽" for number in range(5000))
    script = [call("bash", command="touch made"), "Made it.", Reply("late", delay=600)]
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("COLUMNS", "80")
    with ScriptedServer(script) as server:
        for name, value in server.env("anthropic").items():
            monkeypatch.setenv(name, value)

        def start(window, flags=""):
            line = (
                f"a=$(stty -g); oceancode {flags}; c=$?; [ $a = $(stty -g) ] && echo left $c; cat"
            )
            tmux(*window, "-c", str(project.root), "sh", "-c", line)

        start(["new-session", "-d", "-x", "80", "-y", "24"])
        tmux.see("Say what to build")
        tmux("load-buffer", "-", stdin=pasted)
        tmux("paste-buffer", "-p")
        tmux.see("[Pasted #1: 5,000 lines]")
        tmux("send-keys", "Enter")
        tmux.see("$ touch made")
        tmux.until(lambda: (project.root / "made").exists(), poke="Enter")
        tmux.see("Done")
        assert server.requests[0].task == pasted

        tmux("resize-window", "-x", "120", "-y", "40")
        tmux.see(f"╭{'─' * 118}╮")
        tmux("send-keys", "and go on", "Enter", "unsent words")
        tmux.until(lambda: len(server.requests) == 3)
        tmux.see("❯ unsent words")
        tmux.close_terminal()

        start(["new-window"], "--continue")
        tmux.see("Made it.")
        tmux.see("Working")
        tmux("send-keys", "Up")
        tmux.see("❯ unsent words")
        tmux.pager().send_signal(signal.SIGTERM)
        tmux.see("left 143")
        tmux.see("The work goes on. To come back: oceancode attach")
        assert tmux.ask("#{alternate_on} #{mouse_any_flag} #{cursor_flag}") == "0 0 1"


def test_a_goal_outlives_its_terminal_and_is_followed_from_two_more(
    tmux, project, serve, monkeypatch
):
    project.write("calc.py", "a - b\n")
    project.commit()
    project.configure(access="ask")
    may_end = threading.Event()

    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True, gaps=[])
        if seen.results:
            return may_end.wait(60) and "The sign is swapped."
        return call("bash", command="sed -i.old s/-/+/ calc.py")

    serve(script)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")

    def start(window, words):
        tmux(*window, "-c", str(project.root), "sh", "-c", f"oceancode {words}; echo left $?; cat")
        return tmux.ask("#{window_id}")

    start(["new-session", "-d", "-x", "80", "-y", "24"], "--mode goal 'Make it add'")
    tmux.see("Start Goal?")
    tmux.until(lambda: "Start Goal?" not in tmux("capture-pane", "-p"), poke="Enter")
    tmux.see("$ sed -i.old")
    tmux.close_terminal()
    [live] = live_sessions()
    assert project.cli("sessions", "answer", live["id"], "1").returncode == 0

    windows = [start(["new-window"], f"attach {live['id']}") for _ in range(2)]
    for words in (["❯ Make it add", "F6 diagram", "Working"], ["The sign is swapped.", "Done"]):
        for window in windows:
            tmux("select-window", "-t", window)
            for each in words:
                tmux.see(each)
        may_end.set()
    for window, last_line in zip(windows, ["oceancode attach", "is closed"], strict=True):
        tmux("select-window", "-t", window)
        tmux("send-keys", "C-d")
        tmux.see("left 0")
        assert last_line in tmux("capture-pane", "-p")
    assert not live_sessions()
    report = project.cli("sessions", "report", live["id"]).stdout
    assert "The sign is swapped." in report and "calc.py" in report


def test_a_crash_restores_the_terminal_and_shows_no_variables(tmux, project, monkeypatch):
    """This rests on a private method of Textual's, as the whole paste above does on its parser."""
    project.write(
        "crash.py",
        "import oceancode.cli\n"
        "from oceancode.plugin.installed import find_installed\n"
        "find_installed()\n"
        "from oceancode_pager.widgets.prompt import Prompt\n"
        "def submit(self):\n"
        "    key = 'top' + 'secret'\n"
        "    raise ValueError('it broke')\n"
        "Prompt.submit = submit\n"
        "oceancode.cli.main()\n",
    )
    line = f"{sys.executable} crash.py; echo left $?; cat"
    with ScriptedServer([]) as server:
        for name, value in server.env("anthropic").items():
            monkeypatch.setenv(name, value)
        window = "new-session", "-d", "-x", "100", "-y", "200"
        tmux(*window, "-c", str(project.root), "sh", "-c", line)
        tmux.see("Say what to build")
        tmux.see("left 1", poke="Enter")
    screen = tmux("capture-pane", "-p", "-S", "-")
    assert "it broke" in screen
    assert "topsecret" not in screen
    assert tmux.ask("#{alternate_on} #{mouse_any_flag} #{cursor_flag}") == "0 0 1"


def test_an_editor_borrows_the_terminal_and_gives_back_the_draft(tmux, project, monkeypatch):
    project.write("edit.sh", 'echo "editing $(cat "$1")"; read words; echo "$words" > "$1"\n')
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("VISUAL", "sh edit.sh")
    with ScriptedServer([]) as server:
        for name, value in server.env("anthropic").items():
            monkeypatch.setenv(name, value)
        line = "oceancode; echo left $?; cat"
        tmux("new-session", "-d", "-c", str(project.root), "sh", "-c", line)
        tmux.see("Say what to build")
        tmux("send-keys", "rough", "C-x")
        tmux.see("editing rough")
        tmux("send-keys", "polished", "Enter")
        tmux.see("❯ polished")
        tmux.until(lambda: tmux.ask("#{pane_title}") == "project · Ocean Code")
        tmux("send-keys", "C-c", "C-d")
        tmux.see("left 0")
