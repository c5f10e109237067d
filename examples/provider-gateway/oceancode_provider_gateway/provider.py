import asyncio
import os
from collections.abc import AsyncIterator
from dataclasses import replace
from subprocess import DEVNULL, PIPE

from oceancode import Part, Provider, ProviderError, Request


class Gateway(Provider):
    _token = ""

    async def stream(self, request: Request) -> AsyncIterator[Part]:
        if self._token:
            try:
                async for part in send(request, self._token):
                    yield part
                return
            except ProviderError as error:
                if error.status not in (401, 403):
                    raise
        # There is no token yet, or the server has ended it. If it refuses a new one, that is final.
        self._token = await new_token()
        async for part in send(request, self._token):
            yield part


def send(request: Request, token: str) -> AsyncIterator[Part]:
    endpoint = replace(request.endpoint, key=token, key_variable="GATEWAY_TOKEN_COMMAND")
    return endpoint.wire("openai-compatible").stream(replace(request, endpoint=endpoint))


async def new_token() -> str:
    command = os.environ.get("GATEWAY_TOKEN_COMMAND", "")
    process = await asyncio.create_subprocess_shell(command, stdin=DEVNULL, stdout=PIPE)
    token = (await process.communicate())[0].decode().strip()
    if process.returncode or not token:
        raise ProviderError("fatal", "set GATEWAY_TOKEN_COMMAND to a command that prints a token")
    return token
