"""A kit for testing against the real engine: a scripted model and a temporary project.

Three modules are public too: `server` plays a script over real HTTP, `conformance` tests providers,
and `fixtures` is the pytest plugin. The other modules here are private.
"""

from oceancode.testing.clock import FastClock
from oceancode.testing.model import ScriptedModel
from oceancode.testing.project import Driver, Run, TempProject
from oceancode.testing.script import Reply, Seen, call

__all__ = ["Driver", "FastClock", "Reply", "Run", "ScriptedModel", "Seen", "TempProject", "call"]
