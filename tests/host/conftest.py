import os
import signal
from contextlib import ExitStack, suppress

import pytest

from oceancode.session.live import open_sessions
from oceancode.testing.server import ScriptedServer


@pytest.fixture
def serve(project, monkeypatch):
    """Gives this test's processes a scripted model, and ends the hosts that are left."""
    with ExitStack() as stack:

        def start(script, wire="anthropic"):
            server = stack.enter_context(ScriptedServer(script))
            for name, value in server.env(wire).items():
                monkeypatch.setenv(name, value)
            project.configure(model=server.model(wire))
            return server

        monkeypatch.chdir(project.root)
        yield start
        for held in open_sessions().values():
            with suppress(ProcessLookupError):
                os.kill(held.pid, signal.SIGKILL) if held.pid != os.getpid() else None
