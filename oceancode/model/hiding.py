"""Learns the credentials that requests carry, since a server or a command may repeat them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from oceancode.model.encoding import HttpRequest
from oceancode.model.provider import Endpoint
from oceancode.redaction import Secrets

# A cache's key and a request's own key are names, not credentials.
_SECRET_HEADER = re.compile(
    "auth|(?<!cache[-_])(?<!idempotency-)key|token|secret|cookie|password|credential", re.IGNORECASE
)


def hiding_keys(endpoint: Endpoint, secrets: Secrets) -> Endpoint:
    """Return an endpoint that adds its key, and those in each request's headers, to `secrets`."""
    secrets.add(endpoint.key)

    async def amend_and_hide(request: HttpRequest) -> HttpRequest:
        amended = await endpoint.amend(request) if endpoint.amend else request
        hide_headers(amended.headers, secrets)
        return amended

    return replace(endpoint, amend=amend_and_hide)


def hide_headers(headers: Mapping[str, str], secrets: Secrets) -> None:
    for name, value in headers.items():
        # A signature is good for one request, and hiding each would slow a long session.
        if _SECRET_HEADER.search(name) and "Signature=" not in value:
            # The last word is the token, whether or not a scheme such as `Bearer` precedes it.
            secrets.add(value.strip().rpartition(" ")[2])
