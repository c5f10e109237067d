"""A scripted model behind real HTTP, on the Messages, Responses, Gemini and Chat wires.

    with ScriptedServer([call("read", path="a.py"), "It prints 1."]) as server:
        run(["oceancode", "-p", "?", "--model", server.model(wire)], env=server.env(wire))
    assert not server.rejections

It is strict: a history that the real service is known to refuse gets a 400.
"""

from oceancode.testing.server.dialect import Dialect
from oceancode.testing.server.serving import WIRES, ScriptedServer, Verbatim

__all__ = ["WIRES", "Dialect", "ScriptedServer", "Verbatim"]
