"""A worker's running bill. It tells the driver what is spent, wanted, and no longer needed."""

from collections.abc import Callable

from oceancode import Event, Json


class Tab:
    def __init__(self, tell: Callable[[Json], None]) -> None:
        self._tell = tell
        self.spent, self.is_priced = 0.0, True
        self._in_flight: dict[str, float] = {}
        self._awaits_a_share = True
        """A share may be on its way to a request, so none of it can be given back."""

    def note(self, event: Event) -> None:
        if event["type"] == "wants_money":
            self._awaits_a_share = True
            want = [event["least"], event["enough"], event["most"]]
            self._tell({"want": want, "needed": self._needed()})
        elif event["type"] == "reserved":
            self._in_flight[event["id"]] = event["cost"]
            self._awaits_a_share &= event["source"] == "picker"  # It uses the first share.
        elif event["type"] == "released":
            self._settle(event["id"])
        elif event["type"] == "spend":
            self.spent += event["cost"] or 0
            self.is_priced &= event["cost"] is not None
            self._settle(event.get("reservation", ""))

    def _settle(self, reservation: str) -> None:
        self._in_flight.pop(reservation, None)
        needed = None if self._awaits_a_share else self._needed()
        self._tell({"spent": self.spent, "needed": needed, "priced": self.is_priced})

    def _needed(self) -> float:
        return self.spent + sum(self._in_flight.values())
