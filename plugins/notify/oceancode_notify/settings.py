"""The `notify` section of `oceancode.json`."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, get_args

from oceancode import parse_duration

Occasion = Literal["done", "stopped", "ask", "progress"]


@dataclass
class NotifySettings:
    """How you are told that a run has ended or needs an answer, and how far it is."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "use_attribute_docstrings": True}

    command: str = ""
    """A shell line. It finds the news in OCEANCODE_NOTIFY_* variables, and as JSON on stdin."""
    urls: list[str] = field(default_factory=list)
    """Apprise URLs. They need the `notify` extra."""
    terminal: bool = True
    """Whether the terminal notifies, in the pager and in a headless run."""
    on: list[Occasion] = field(default_factory=lambda: list(get_args(Occasion)))
    """When to notify: a run is `done`, is `stopped` for any other reason, or has to `ask`; and
    for `progress`, which includes a pause and a silent job."""
    after: str | None = None
    """Keep quiet for this long after a run starts, as in 2m."""

    def __post_init__(self) -> None:
        if self.after is not None:
            try:
                parse_duration(self.after)
            except ValueError as error:
                raise ValueError(f"after: {error}") from None

    @property
    def quiet_seconds(self) -> float:
        return parse_duration(self.after) if self.after else 0
