"""A provider may send its requests through another provider's wire, which is called borrowing."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from oceancode.errors import CannotRun
from oceancode.model.hiding import hide_headers, hiding_keys
from oceancode.model.info import UNSTATED, ModelInfo, Usage, nearest_effort
from oceancode.model.provider import Endpoint, Part, Progress, Provider, ProviderError, Request
from oceancode.redaction import Secrets


class BorrowedWire(Provider):
    """This is what `Endpoint.wire` hands to a borrower.

    It hides every key that passes through it, and adds what the wire knows of the model.
    `look_up` gives a model's row in the wire's table. `add_limits` completes the borrower's facts
    with the wire's limits. `learn` is told what the wire knows before each request, so that the
    engine can size the requests that follow.
    """

    def __init__(
        self,
        wire: Provider,
        secrets: Secrets,
        look_up: Callable[[str], ModelInfo],
        add_limits: Callable[[ModelInfo, ModelInfo], ModelInfo],
        learn: Callable[[ModelInfo], None],
    ) -> None:
        self._wire, self._secrets = wire, secrets
        self._look_up, self._add_limits, self._learn = look_up, add_limits, learn
        self._prepared: dict[str, tuple[str, ModelInfo]] = {}

    async def prepare(
        self, model: str, info: ModelInfo, endpoint: Endpoint, progress: Progress
    ) -> tuple[str, ModelInfo]:
        endpoint = self._hiding_keys(endpoint, info)
        row = self._look_up(model)
        real_id, known = model, _with_efforts_and_traits(self._add_limits(info, row), row)
        if prepare := getattr(self._wire, "prepare", None):
            real_id, known = await prepare(model, known, endpoint, progress)
        # A wire drops its table's prices for a borrower, but the borrower's own price must stay.
        known = replace(known, price=info.price or known.price)
        self._prepared[model] = self._prepared[real_id] = real_id, known
        return real_id, known

    async def stream(self, request: Request) -> AsyncIterator[Part]:
        parts = self._wire.stream(await self._fitted(request))
        try:
            async for part in parts:
                yield part
        finally:
            if close := getattr(parts, "aclose", None):
                await close()

    async def refresh(self, request: Request) -> Usage:
        return await self._wire.refresh(await self._fitted(request))

    async def _fitted(self, request: Request) -> Request:
        """Return the request as the engine would have made it, had it known of this wire."""
        endpoint = self._hiding_keys(request.endpoint, request.info)
        if request.model not in self._prepared:
            row = self._look_up(request.model)
            try:
                await self.prepare(request.model, row, request.endpoint, lambda *_: None)
            except CannotRun as error:
                raise ProviderError("fatal", str(error)) from error
        real_id, known = self._prepared[request.model]
        self._learn(known)
        info = _with_efforts_and_traits(request.info, known)
        effort = nearest_effort(info, request.effort)
        return replace(request, model=real_id, info=info, effort=effort, endpoint=endpoint)

    def _hiding_keys(self, endpoint: Endpoint, info: ModelInfo) -> Endpoint:
        hide_headers(info.traits.get("headers", {}), self._secrets)
        return hiding_keys(endpoint, self._secrets)


def _with_efforts_and_traits(own: ModelInfo, known: ModelInfo) -> ModelInfo:
    efforts = known.efforts if own.efforts is UNSTATED else own.efforts
    return replace(own, efforts=efforts, traits={**known.traits, **own.traits})
