"""A route says where one model's requests go on its cloud, and how they must differ there."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from oceancode import HttpRequest, Json

ANTHROPIC_VERSION = "2026-10-21"
PATHS = {"anthropic": "/v1/messages", "openai": "/responses"}
"""Each wire adds this to the base address that its maker's SDK takes."""


@dataclass(frozen=True)
class Route:
    wire: str
    model: str
    """The cloud is sent this id."""
    url: str
    place: str
    """An error names this region, project or resource."""
    unstreamed_url: str = ""
    fields: Json = field(default_factory=dict)
    """These take the place of `model` in the body."""
    key_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    key_variable: str = ""
    scope: tuple[str, ...] | None = None
    """The cloud's `Login` signs for this scope. It is None if the route has a key, or gets none."""
    markup: float | None = 0
    """The address shows that the maker's price is multiplied by at least this. None is unknown."""

    def directed(self, request: HttpRequest) -> HttpRequest:
        """Return a wire's request as the cloud takes it, but for what a `Login` adds."""
        body = {key: value for key, value in (request.body or {}).items() if key != "model"}
        headers = {**request.headers, "content-type": "application/json", **self.key_headers}
        # The version is given once: in the body if the cloud wants it there, else in a header.
        if headers.pop("anthropic-version", None) and "anthropic_version" not in self.fields:
            headers["anthropic-version"] = ANTHROPIC_VERSION
        url = self.url if body.get("stream") else self.unstreamed_url or self.url
        return replace(request, url=url, headers=headers, body={**self.fields, **body})


def bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"} if token else {}
