"""This module tells what kind of failure an error is, and what the user can do about it."""

import re

from oceancode import HttpResponse, Json, ProviderError, Request
from oceancode_provider_gemini.daily_quota import until_the_days_reset

_OVERFLOW = r"exceeds the maximum number of tokens|payload size exceeds"
_IMAGE = r"image|inline_data|multimodal function response"


def classify(request: Request, body: Json, response: HttpResponse | None = None) -> ProviderError:
    """Classify the error in `body`, which came in `response` or else as a chunk in mid-answer."""
    error = body.get("error", {})
    if not isinstance(error, dict):
        error = {"message": error}
    failed = response if response and response.status != 200 else None
    code = error.get("code")
    status = failed.status if failed else code if isinstance(code, int) else 500
    message = str(error.get("message") or f"HTTP {status}")[:600].rstrip(". \n")
    variable = request.endpoint.key_variable
    details, clues = str(error.get("details")), message.lower()

    if status == 402 or "credits are depleted" in clues:
        return ProviderError("fatal", f"{message}; add credit to the key's project")
    if status in (401, 403) or "API_KEY_INVALID" in details:
        return ProviderError("fatal", f"{message}; check the key in {variable}")
    if status == 429 and re.search(r"limit: 0\b", str(error.get("message"))):
        remedy = "turn on billing for the key's project, or use another model"
        return ProviderError("fatal", f"{request.model} has no free tier; {remedy}")
    delay = re.search(r"'retryDelay': '(\d{1,9}(?:\.\d+)?)s'", details)
    wait = float(delay[1]) if delay else failed.retry_after if failed else None
    # The words are the same for a minute's quota and a day's. Only the details tell them apart.
    if status == 429 and "PerDay" in details:
        wait, remedy = until_the_days_reset(wait, response), "raise the quota of the key's project"
        return ProviderError("transient", "the day's quota is used up", wait, remedy=remedy)
    if failed.transient if failed else status in (408, 429) or status >= 500:
        return ProviderError("transient", message, wait)
    if status == 413 or re.search(_OVERFLOW, clues):
        return ProviderError("overflow", message)
    if re.search(r"thought.?signature", clues):
        return ProviderError("echo", message)
    if status == 404 or 300 <= status < 400:
        remedy = f"check the model's name ({request.model}) and the address, which takes no version"
        return ProviderError("fatal", f"{message}; {remedy}")
    if error.get("status") == "FAILED_PRECONDITION" or "location is not supported" in clues:
        return ProviderError("fatal", f"{message}; check the key's billing and country")
    return ProviderError("image" if re.search(_IMAGE, clues) else "invalid", message)
