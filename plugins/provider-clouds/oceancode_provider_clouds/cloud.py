"""What the three clouds share: each borrows a wire, and redirects and signs its requests."""

import re
import threading
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, TypeVar, cast

from oceancode import (
    CannotRun,
    Endpoint,
    HttpRequest,
    ModelInfo,
    Part,
    Provider,
    ProviderError,
    Request,
    Usage,
)
from oceancode_provider_clouds.facts import scaled, usual_markup
from oceancode_provider_clouds.login import Login, in_thread
from oceancode_provider_clouds.names import Name, read_name
from oceancode_provider_clouds.route import Route

T = TypeVar("T")
_WIRES_REMEDY = re.compile(r"; check the (key|model's name)\b.*", re.DOTALL)


class Cloud(Provider):
    prefix: ClassVar[str]
    """This is also the name of the extra that has the vendor's credential library."""
    login_class: ClassVar[tuple[str, str]]
    """The module and the name of the cloud's `Login`, which is slow to import."""
    without_extra: ClassVar[str]
    """This says what a user can do who lacks the extra."""

    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._login: Login | None = None
        self._was_refused = False
        self._lock = threading.Lock()

    @abstractmethod
    def route(self, name: Name, endpoint: Endpoint) -> Route:
        """Return the model's route, or raise `CannotRun`. This may block."""

    @abstractmethod
    def remedy(self, route: Route, status: int, words: str) -> str:
        """Return what to do about a refusal, if its cause lies with the cloud and not the body."""

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        name = read_name(model)
        route = await self._find_route(model, endpoint)
        wire, lent = endpoint.wire(route.wire), self._lent(endpoint, route)
        _, known = await wire.prepare(name.original, info, lent, progress)
        price, usual = info.price, usual_markup(self.prefix, name)
        if price and (route.markup is None or route.markup > usual):
            price = scaled(price, route.markup / usual) if route.markup else None
        return model, replace(
            info,
            context=known.context,
            max_output=known.max_output,
            efforts=known.efforts or info.efforts,
            price=price,
        )

    async def stream(self, request: Request) -> AsyncIterator[Part]:
        route = self._routes.get(request.model) or await self._find_route(
            request.model, request.endpoint
        )
        wire = request.endpoint.wire(route.wire)
        for is_last_try in (route.scope is None, True):
            try:
                async with aclosing(
                    cast(Any, wire.stream(self._borrowed(request, route)))
                ) as parts:
                    async for part in parts:
                        yield part
                return
            except ProviderError as error:
                if error.status in (401, 403):
                    # The token may have been ended early, or the user may have signed in anew.
                    self._was_refused = True
                    if not is_last_try:
                        continue
                self._explain(error, route)
                raise

    async def refresh(self, request: Request) -> Usage:
        route = self._routes[request.model]
        return await request.endpoint.wire(route.wire).refresh(self._borrowed(request, route))

    def with_login(self, use: Callable[[Login], T]) -> T:
        """Use the vendor's library, one thread at a time, so that agents share one renewal."""
        with self._lock:
            kept = None if self._was_refused else self._login
            self._login, self._was_refused = None, False
            login = kept or self._new_login()
            outcome = use(login)
            # A login that failed is not kept, so the next try reads the vendor's files again.
            self._login = login
            return outcome

    def _new_login(self) -> Login:
        module, name = self.login_class
        try:
            login: Callable[[], Login] = getattr(import_module(f"{__package__}.{module}"), name)
        except ImportError as error:
            message = (
                f"no key is set, and signing in needs a library; install the `{self.prefix}` extra "
                f"(in a checkout: pip install '.[{self.prefix}]'), or {self.without_extra}"
            )
            raise ProviderError("fatal", message) from error
        return login()

    async def _find_route(self, model: str, endpoint: Endpoint) -> Route:
        """Settle the route and sign in once, so that what is amiss is told before any work."""
        name = read_name(model)
        if not name.id:
            raise CannotRun(f'{endpoint.prefix}/{model} has no id; write it before the "="')
        try:
            route = await in_thread(partial(self.route, name, endpoint))
            self._routes[model] = route
            await self._signed(HttpRequest("POST", route.url, {}), route)
        except CannotRun as error:
            raise CannotRun(f"{endpoint.prefix}/{model}: {error}") from error
        except ProviderError as error:
            if error.kind == "fatal" or model not in self._routes:
                raise CannotRun(f"{endpoint.prefix}/{model}: {error}") from error
            # The request meets the outage again, and the engine knows how long to wait for it.
        return self._routes[model]

    def _borrowed(self, request: Request, route: Route) -> Request:
        """The wire is given the maker's id, by which it knows the model's ways."""
        original = read_name(request.model).original
        return replace(request, model=original, endpoint=self._lent(request.endpoint, route))

    def _lent(self, endpoint: Endpoint, route: Route) -> Endpoint:
        async def amend(request: HttpRequest) -> HttpRequest:
            if request.method != "POST":
                raise ProviderError("fatal", "a cloud has no maker's list of models")
            return await self._signed(route.directed(request), route)

        return replace(endpoint, base_url=route.url, key="", amend=amend)

    async def _signed(self, request: HttpRequest, route: Route) -> HttpRequest:
        if (scope := route.scope) is None:
            return request
        added = await in_thread(lambda: self.with_login(lambda it: it.headers(request, scope)))
        return replace(request, headers={**request.headers, **added})

    def _explain(self, error: ProviderError, route: Route) -> None:
        """Put the cloud's remedy in the place of the wire's, which is meant for the maker's API."""
        if not error.status or error.kind not in ("fatal", "invalid", "transient"):
            return
        words = _WIRES_REMEDY.sub("", str(error))
        if remedy := self.remedy(route, error.status, words.lower()):
            error.args, error.remedy = (f"{words}; {remedy}",), ""
            if error.status != 429:
                error.kind = "fatal"
