"""Ollama cuts a prompt down to its context, and does not say so."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from oceancode import Part, ProviderError, Request, Usage
from oceancode_provider_openai_compatible.chat import Chat

_SMALLEST_CONTEXT = 2048
_WORD = re.compile("[A-Za-z]+|[0-9]+")


class Ollama(Chat):
    lists_windows = False

    async def stream(self, request: Request) -> AsyncGenerator[Part]:
        async with aclosing(super().stream(request)) as parts:
            async for part in parts:
                yield part
                if isinstance(part, Usage) and part.input:
                    _check_all_was_read(request, part.input)


def _check_all_was_read(request: Request, tokens_read: int) -> None:
    """A word takes at least one token, so fewer tokens than words means that some were lost."""
    texts = [request.system, *(tool["description"] for tool in request.tools)]
    for message in request.messages:
        texts.append(message.text)
        texts += [result.text for result in message.results]
        texts += [call.arguments for call in message.calls]
    words = sum(len(_WORD.findall(text)) for text in texts)
    if words > max(tokens_read, _SMALLEST_CONTEXT):
        raise ProviderError(
            "overflow",
            f"Ollama read only {tokens_read:,} tokens of a prompt of at least {words:,}",
            remedy=f"start it with OLLAMA_CONTEXT_LENGTH={request.info.context}",
        )
