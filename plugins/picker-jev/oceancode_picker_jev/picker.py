"""Sends one `choice` question to the System One API, with no retry, since the user is waiting."""

from __future__ import annotations

import asyncio
import json
import os
from itertools import islice
from pathlib import Path
from typing import Any

import oceancode
from oceancode import CannotRun, Json, Pick, PickContext, Picker, ProviderError, Usage, clip
from oceancode_picker_jev import KEY_VARIABLE

DOLLARS_PER_TOKEN = 0.042 / 1e6
"""The price of an input token. Output is free."""
MAX_PROMPT = 6000
MAX_OPTIONS = 255


class Jev(Picker):
    async def pick(self, ctx: PickContext) -> Pick | None:
        if not (key := _variable(KEY_VARIABLE)):
            return None
        body = _question(ctx)
        most_tokens = len(json.dumps(body))  # No token is shorter than a byte.
        if most_tokens * DOLLARS_PER_TOKEN > ctx.budget:
            return None
        url = _variable("TYPESAFE_BASE_URL") or "https://api.typesafe.ai"
        model, worst = f"typesafe/{body['model']}", _usage({}, most_tokens)
        ctx.reserve(model, worst)
        try:
            # The function is looked up only here, so that a user with no key never imports an HTTP
            # library.
            response = await oceancode.http_request(
                "POST",
                f"{url.rstrip('/')}/v1/systemone",
                headers={"authorization": f"Bearer {key}", "accept": "application/json"},
                body=body,
            )
        except ProviderError as error:
            if error.unanswered:
                ctx.charge(model, worst)
            raise CannotRun(str(error)) from None
        except asyncio.CancelledError:
            # We stop waiting, but the service may still bill the request.
            ctx.charge(model, worst)
            raise
        if response.status != 200:
            raise CannotRun(_complaint(response.status, response.json()))
        reply = response.json()
        ctx.charge(model, _usage(reply, most_tokens))
        match reply:
            case {
                "answers": {"mode": {"choice": str(mode), "confidence": int() | float() as sure}}
            } if 0 <= sure <= 1:
                return Pick(mode, f"Jev {sure:.2f}", sure)
        raise CannotRun("its answer holds no choice with a confidence")


def _question(ctx: PickContext) -> Json:
    options = islice(ctx.modes.items(), MAX_OPTIONS)
    return {
        "model": _variable("TYPESAFE_DEFAULT_MODEL") or "jev-latest",
        "state": {"prompt": clip(ctx.prompt, MAX_PROMPT)},
        "questions": {
            "mode": {
                "type": "choice",
                "instructions": (Path(__file__).parent / "question.md").read_text("utf-8").strip(),
                "criteria": {mode: suits or None for mode, suits in options},
            }
        },
    }


def _usage(reply: Json, most_tokens: int) -> Usage:
    """Return the usage that the reply states, or else the most that it could be."""
    match reply:
        case {"usage": {"input_tokens": int(read), "output_tokens": int(written)}} if (
            min(read, written) >= 0
        ):
            return Usage(read, written, cost=read * DOLLARS_PER_TOKEN)
    return Usage(most_tokens, cost=most_tokens * DOLLARS_PER_TOKEN)


def _complaint(status: int, body: Json) -> str:
    said = _words(body.get("error") or body.get("message") or body.get("detail"))
    remedy = f"; check {KEY_VARIABLE}" if status in (401, 403) else ""
    return f"the service answered {status}{f' ({said[:200]})' if said else ''}{remedy}"


def _words(detail: Any) -> str:
    match detail:
        case str(text) | {"message": str(text)} | [{"msg": str(text)}, *_]:
            return " ".join(text.split())
    return ""


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
