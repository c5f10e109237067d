"""This module classifies errors. Servers agree on little but the words, so those decide first."""

import re
import time

from oceancode import Endpoint, HttpResponse, Json, ProviderError


def _any_of(*phrases: str) -> str:
    return "(?i)" + "|".join(phrases)


_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size_error",
    "(maximum|max|greater than the) context length",
    "exceeds the (context window|available context|maximum number of tokens)",
    "longer than the maximum model length",
    "prompt is too long",
)
_NO_CREDIT = _any_of(
    "insufficient[_ ](quota|balance|credits)",
    "credit[_ ]balance",
    "billing_hard_limit_reached",
    "(spend|organization_usage)_limit_exceeded",
)
_POLICY = _any_of(
    "content_filter", "invalid_prompt", "bio_policy", "policy_violation", "requires moderation"
)
_IMAGE = _any_of(r"(?<![a-z])images?(?![a-z])", "multimodal", r"\bvision\b")
_ECHO = _any_of(
    "signature",
    "invalid_encrypted_content",
    "bound to a different conversation",
    r"reasoning_(content|details)",
    r"messages\W.{0,40}\breasoning\b",
)
# llama.cpp reports these with status 500, though only another request can help.
_TEMPLATE_FAULT = _any_of("Jinja Exception", "Failed to parse tool call arguments")
_REMEDIES = {
    "requires --jinja": "start llama-server with --jinja",
    "--enable-auto-tool-choice": "start vLLM with --enable-auto-tool-choice --tool-call-parser",
    "does not support tools": "choose a model that can call tools",
    "support tool use": "choose a model that can call tools",
    "try pulling it": "fetch it with `ollama pull`",
}
_DAY = 86400
_LATE_RESET = 900
_STATUS_OF_CODE = {
    "invalid_request_error": 400,
    "invalid_api_key": 401,
    "authentication_error": 401,
    "model_not_found": 404,
}


def from_response(response: HttpResponse, endpoint: Endpoint) -> ProviderError:
    body = response.json()
    error = _as_object(body.get("error") or body or response.text)
    if response.status < 300:
        return from_event(error, endpoint, response.retry_after)
    return _classify(error, response.status, response.transient, response.retry_after, endpoint)


def from_event(error: Json | str, endpoint: Endpoint, wait: float | None = None) -> ProviderError:
    """Classify an error sent under status 200. If it names no cause, it is likely to pass."""
    error = _as_object(error)
    code, kind = str(error.get("code")), str(error.get("type"))
    named = _STATUS_OF_CODE.get(code) or _STATUS_OF_CODE.get(kind)
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else named or 500
    return _classify(error, status, status in (408, 409, 429) or status >= 500, wait, endpoint)


def _as_object(error: object) -> Json:
    return error if isinstance(error, dict) else {"message": str(error)}


def _classify(
    error: Json, status: int, transient: bool, wait: float | None, endpoint: Endpoint
) -> ProviderError:
    words = _words(error, endpoint.key)
    clues = f"{error.get('code')} {error.get('type')} {words}"
    said = f"{endpoint.prefix} answered {status}: {words[:500] or 'no reason given'}"
    if status == 402 or re.search(_NO_CREDIT, clues):
        remedy = "add credit to the account, or use another model"
        if "fewer max_tokens" in words:  # OpenRouter wants credit for the whole limit.
            return ProviderError("invalid", said, remedy=remedy)
        return ProviderError("fatal", f"{said}; {remedy}")
    if "tool_use_failed" in clues or "output_parse_failed" in clues:
        return ProviderError("garbled", said, unanswered=True)
    # A request that is larger than a whole minute's allowance would never get through.
    if re.search(r"Request too large.*per min", words):
        remedy = "the plan allows too few tokens a minute: raise it, or use another provider"
        return ProviderError("overflow", said, remedy=remedy)
    if status == 413 or (status != 429 and re.search(_OVERFLOW, clues)):
        return ProviderError("overflow", said)
    if re.search(_POLICY, clues):
        return ProviderError("refused", said)
    if status in (401, 403):
        variable = endpoint.key_variable or "its key_variable in the settings"
        return ProviderError("fatal", f"{said}; {'check' if endpoint.key else 'set'} {variable}")
    if cure := next((cure for sign, cure in _REMEDIES.items() if sign in words), None):
        return ProviderError("fatal", f"{said}; {cure}")
    if "image input" in words:
        return ProviderError("image", said)
    if re.search(_TEMPLATE_FAULT, words):
        return ProviderError("invalid", said, remedy="try another chat template on the server")
    if transient:
        return ProviderError("transient", said, _unstated_wait(words) if wait is None else wait)
    if status in (404, 405) or status < 400:
        return ProviderError(
            "fatal", f"{said}; check the model's id and the address, which usually ends in /v1"
        )
    if re.search(_ECHO, clues):
        return ProviderError("echo", said)
    return ProviderError("image" if re.search(_IMAGE, clues) else "invalid", said)


def _unstated_wait(words: str) -> float | None:
    """OpenRouter's day ends at midnight UTC, which a gateway may fail to pass on."""
    if "free-models-per-day" not in words:
        return None
    since_midnight = time.time() % _DAY
    # A reset that is a little late must not cost a day.
    return None if since_midnight < _LATE_RESET else _DAY - since_midnight


def _words(error: Json, key: str) -> str:
    """Return the error's message and that of OpenRouter's upstream, with the key removed."""
    upstream = _as_object(error.get("metadata")).get("raw") or ""
    words = f"{error.get('message') or error.get('detail') or ''} {upstream}"
    if (param := str(error.get("param") or "")) not in words:
        words += f"({param})"
    return " ".join((words.replace(key, "…") if len(key) > 7 else words)[:4000].split())
