"""This module tells what kind of failure an error is, and what the user can do about it."""

import re

from oceancode import HttpResponse, Json, ProviderError, Request

_NO_CREDIT = (
    r"insufficient_quota|credit_balance_exhausted|billing_hard_limit|(spend|usage)_limit_exceeded"
)
_POLICY = r"invalid_prompt|(bio|cyber)_policy|misalignment_policy|content_filter"
_OVERFLOW = r"context_length_exceeded|exceed_context_size|context (window|length)"
_ECHO = r"invalid_encrypted_content|without its required|items are not persisted|\bphase\b"
_FINAL = r"data_residency|model_not_found"
_PERMANENT = rf"invalid_request|{_FINAL}"


def refusal(what: str) -> ProviderError:
    return ProviderError("refused", f"{what}; reword it or try another model")


def classify(request: Request, body: Json, response: HttpResponse | None = None) -> ProviderError:
    """Classify the error in `body`, which came in `response` or else as an event in mid-answer."""
    error = body.get("error") or body
    if not isinstance(error, dict):
        error = {"message": error}
    status = response.status if response else 200
    words = error.get("message") or error.get("Message") or error.get("detail")
    message = str(words or f"failed with HTTP {status}")[:600].rstrip(". ")
    if (param := error.get("param")) and str(param) not in message:
        message += f" ({str(param)[:100]})"
    variable = request.endpoint.key_variable
    codes = f"{error.get('type')} {error.get('code')}"
    clues = f"{codes} {message}".lower()

    if re.search(_NO_CREDIT, codes) or status == 402:
        return ProviderError("fatal", f"{message}; add credit or raise the account's spend limit")
    if param == "reasoning.summary":  # An account may lack just this right.
        return ProviderError("invalid", message)
    if re.search(_POLICY, codes):
        why = (error.get("misalignment") or {}).get("detailed_explanation")
        return refusal(f"{message} ({why})" if why else message)
    if status in (401, 403) or "invalid_api_key" in codes:
        return ProviderError("fatal", f"{message}; check the key in {variable}")
    # A request that is larger than a whole minute's allowance would never get through.
    if message.startswith("Request too large"):
        return ProviderError("overflow", message, remedy="raise the account's rate limit")
    if re.search(_OVERFLOW, clues) or status == 413:
        return ProviderError("overflow", message)
    # Whatever is wrong with an item that the server made, the history can be sent without it.
    if re.search(_ECHO, clues) or re.match(r"input\[\d+]\.(id|namespace|summary)", str(param)):
        return ProviderError("echo", message)
    # llama.cpp gives the status 500 to what its model or its flags do not allow.
    if re.search(r"image" if status == 400 else r"image_|_image|image input is not", clues):
        return ProviderError("image", message)
    if "--jinja" in clues:
        return ProviderError("fatal", message)
    if response.transient if response and status != 200 else not re.search(_PERMANENT, codes):
        return ProviderError("transient", message, response.retry_after if response else None)
    if status == 404 or 300 <= status < 400:
        remedy = f"check the model's name ({request.model}) and the address, which ends in /v1"
        return ProviderError("fatal", f"{message}; {remedy}")
    return ProviderError(
        "fatal" if status >= 500 or re.search(_FINAL, codes) else "invalid", message
    )
