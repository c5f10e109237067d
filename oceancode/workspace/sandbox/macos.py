"""A sandbox on macOS. Seatbelt needs no runner: each command gets a profile of its own."""

from oceancode.workspace.generated import GENERATED_FOLDERS
from oceancode.workspace.sandbox import seatbelt
from oceancode.workspace.sandbox.base import Sandbox
from oceancode.workspace.sandbox.passage import Passage
from oceancode.workspace.shell import Command, start_shell


class SeatbeltSandbox(Sandbox):
    direct = ""
    """A profile cannot wait for a card, so even local addresses go through the proxy."""

    def explain(self, command: str, output: str) -> str:
        return seatbelt.way_out(output)

    def _spawn(self, command: Command, passage: Passage) -> int:
        closed = set()
        if self.fence.closed and (network := passage.network):
            others = seatbelt.listening_ports() - {self._proxy_port, *self._neighbours.servers()}
            closed = {port for port in others if not network.allows(f"http://localhost:{port}/")}
        argv = [*seatbelt.arguments(self.fence, closed, GENERATED_FOLDERS), *command.argv]
        return start_shell(command._replace(argv=argv))

    def _listener_outside(self, host: str, port: int) -> tuple[str, int] | None:
        return (host, port) if port in seatbelt.listening_ports() else None
