"""This module tells what kind of failure an error is, and what the user can do about it."""

import os
import re

from oceancode import HttpResponse, Json, ProviderError, Request

_PERMANENT = ("invalid_request_error", "not_found_error")
_NO_CREDIT = (
    r"billing_(error|required)|spend_limit_reached|credit balance is too low|api usage limits"
)
_OVERFLOW = (
    r"prompt is too long|request_(body_)?too_large|request_json_values_limit"
    r"|exceed_context_size|context (window|length|limit)"
)
_ECHO = r"bound to a different conversation|`(redacted_)?thinking` block|thinking\.signature"


def classify(request: Request, body: Json, response: HttpResponse | None = None) -> ProviderError:
    """Classify the error in `body`, which came in `response` or else as an event in mid-answer."""
    error = body.get("error", body)
    if not isinstance(error, dict):
        error = {"message": error}
    status = response.status if response else 200
    words = error.get("message") or error.get("Message") or error.get("detail")
    message = str(words or f"HTTP {status}")[:600].rstrip(". ")
    kind, variable = error.get("type"), request.endpoint.key_variable
    clues = f"{kind} {error.get('details')} {message}".lower()

    # A spend limit names the day on which it is lifted. Credit never comes back by itself.
    if "regain access" in clues and response and (wait := response.retry_after) is not None:
        return ProviderError("transient", message, wait, remedy="raise the account's spend limit")
    if re.search(_NO_CREDIT, clues) or status == 402:
        return ProviderError("fatal", f"{message}; add credit or raise the account's spend limit")
    if status in (401, 403) or kind in ("authentication_error", "permission_error"):
        if variable == "ANTHROPIC_API_KEY" and os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            variable += " and the token in ANTHROPIC_AUTH_TOKEN, which are both sent"
        return ProviderError("fatal", f"{message}; check the key in {variable}")
    if re.search(_OVERFLOW, clues) or status == 413:
        return ProviderError("overflow", message)
    if re.search(_ECHO, clues):
        return ProviderError("echo", message)
    if "content filtering policy" in clues:
        return ProviderError("refused", f"{message}; reword it or try another model")
    # llama.cpp gives the next two errors the status 500, though no retry would help.
    if re.search(r"image|media_processing" if status == 400 else r"image input is not", clues):
        return ProviderError("image", message)
    if "--jinja" in clues:
        return ProviderError("fatal", message)
    if response.transient if response and status != 200 else kind not in _PERMANENT:
        return ProviderError("transient", message, response.retry_after if response else None)
    if status == 404 or 300 <= status < 400:
        remedy = f"check the model's name ({request.model}) and the address, which takes no /v1"
        return ProviderError("fatal", f"{message}; {remedy}")
    return ProviderError("invalid" if status < 500 else "fatal", message)
