"""This provider starts a server for each model, and talks to it over the Chat Completions wire."""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from oceancode import CannotRun, Endpoint, ModelInfo, Part, Provider, ProviderError, Request
from oceancode_provider_local import INSTALL, has_extra
from oceancode_provider_local.server import NO_KEEP_ALIVE, Server
from oceancode_provider_local.small import HISTORY_TOKENS, SmallModel

WIRE = "openai-compatible"
SMALL_PARAMETERS = 3_000_000_000
"""With fewer parameters than this, a model does better with whole files than with tools."""

_STALL_SECONDS = 3600
"""On a CPU, a long prompt takes many minutes before the first token."""


class Local(Provider):
    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        if not has_extra():
            raise CannotRun(f"{endpoint.prefix}/{model} runs on llama.cpp; {INSTALL}")
        # If the wire is missing, say so before gigabytes are fetched.
        endpoint.wire(WIRE)
        if model not in self._servers:
            self._servers[model] = Server(info.traits.get("repository", model), info.context)
        address = await self._servers[model].start(progress)
        small = address.parameters < SMALL_PARAMETERS or not address.takes_tools
        return model, replace(
            info,
            context=HISTORY_TOKENS if small else address.context,
            max_output=min(info.max_output, address.context // 2),
            traits={**info.traits, "small": small, "headers": NO_KEEP_ALIVE},
        )

    async def stream(self, request: Request) -> AsyncIterator[Part]:
        try:
            # The server is started afresh if it has died, as it may when memory runs out.
            address = await self._servers[request.model].start(lambda *_: None)
        except CannotRun as error:
            raise ProviderError("fatal", str(error)) from error
        wire = request.endpoint.wire(WIRE)
        endpoint = replace(
            request.endpoint,
            base_url=f"{address.url}/v1",
            key=address.key,
            stall_seconds=max(request.endpoint.stall_seconds, _STALL_SECONDS),
        )
        request = replace(request, endpoint=endpoint)
        small = request.info.traits["small"] and request.tools
        async for part in SmallModel(wire, request).step() if small else wire.stream(request):
            yield part

    async def close(self) -> None:
        for server in self._servers.values():
            await server.stop()
