import pytest

from oceancode.workspace.sandbox.support import support


@pytest.fixture
def level(request, home, monkeypatch):
    """The sandbox that a test is parametrized with, in force."""
    monkeypatch.setenv("OCEANCODE_SANDBOX", request.param)
    if support().mechanism != request.param:
        pytest.skip(f"{request.param} does not work on this system")
    return request.param
