"""Turns a name such as `PROVIDER/ID` into a model that can be asked."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import cast

from oceancode.errors import PLUGIN_FAULTS, CannotRun, Stop, describe, unknown
from oceancode.model.info import ModelInfo, Price, write_rate
from oceancode.model.provider import Endpoint, Progress, Provider, ProviderError
from oceancode.plugin.specs import ProviderSpec, load
from oceancode.records import record
from oceancode.redaction import Secrets
from oceancode.settings.project import Project
from oceancode.settings.schema import PriceSettings


@record
class Model:
    name: str
    id: str
    info: ModelInfo
    endpoint: Endpoint
    has_answered: bool = False

    @property
    def provider(self) -> Provider:
        return self.endpoint.wire(self.endpoint.prefix)


class Catalog:
    def __init__(
        self,
        installed: Mapping[str, ProviderSpec],
        project: Project,
        secrets: Secrets | None = None,
    ) -> None:
        self._secrets = Secrets() if secrets is None else secrets
        self._installed, self._project = installed, project
        self._providers: dict[str, Provider] = {}
        self._ready: dict[str, Model] = {}
        self._preparing = asyncio.Lock()

    @property
    def specs(self) -> dict[str, ProviderSpec]:
        """The installed providers by rank, then the endpoints that the settings name."""
        specs = dict(sorted(self._installed.items(), key=lambda item: item[1].rank))
        for prefix, named in self._project.settings.providers.items():
            if prefix not in specs and named.like not in specs:
                raise CannotRun(
                    f"providers.{prefix}.like: {unknown('provider', named.like, specs)}"
                )
            # A new address gets no key but its own.
            base = specs.get(prefix) or ProviderSpec(
                prefix, specs[named.like].target, unknown_model=specs[named.like].unknown_model
            )
            keys = [named.key_variable] if named.key_variable else base.key_variables
            specs[prefix] = replace(base, base_url=named.base_url, key_variables=keys)
        return specs

    def default(self) -> tuple[str, str]:
        """The model for a user who names none, and anything that they should be told of it."""
        specs = [spec for spec in self.specs.values() if spec.default_model]
        for is_set_up in (_key, _url):
            for spec in filter(is_set_up, specs):
                return f"{spec.prefix}/{spec.default_model}", ""
        for spec in () if os.environ.get("OCEANCODE_NO_FALLBACK") else specs:
            if spec.last_resort and spec.last_resort():
                name = f"{spec.prefix}/{spec.default_model}"
                return (
                    name,
                    f"No provider is set up, so this runs on {name}. {self.info(name).note}",
                )
        hints = "".join(f"\n  {spec.setup_hint}" for spec in self.specs.values() if spec.setup_hint)
        if not hints:
            raise CannotRun(
                "no model is set up; name one with --model. `oceancode plugins list` shows the "
                "installed providers"
            )
        raise CannotRun(f"no model is set up. Any one of these gets you one:{hints}")

    def info(self, name: str) -> ModelInfo:
        """What is known of a model, without asking its provider."""
        if name in self._ready:
            return self._ready[name].info
        spec, model = self._split(name)
        known = spec.models.get(model) or spec.unknown_model or ModelInfo()
        return self._with_settings(name, replace(known, family=known.family or spec.prefix))

    def usable(self) -> Iterator[str]:
        """The names of the known models whose provider is set up, each provider's default first."""
        for spec in self.specs.values():
            if self.is_set_up(spec):
                ids = dict.fromkeys(filter(None, [spec.default_model, *spec.models]))
                yield from (f"{spec.prefix}/{model}" for model in ids)

    def is_set_up(self, spec: ProviderSpec) -> bool:
        return bool(_key(spec) or _url(spec) or spec.prefix in self._project.settings.providers)

    def other_family(self, name: str) -> str | None:
        own = self.info(name).family
        return next((other for other in self.usable() if self.info(other).family != own), None)

    def endpoint(self, name: str) -> Endpoint:
        """Where a model is served. Raises `CannotRun` if its address or key is missing."""
        spec, _ = self._split(name)
        url, variable = _url(spec) or spec.base_url, _key(spec)
        if spec.url_variable and not url:
            raise CannotRun(f"{name} needs a server: set {spec.url_variable} to its address")
        if spec.key_variables and spec.key_required and not variable and not _url(spec):
            raise CannotRun(f"{name} needs a key: set {' or '.join(spec.key_variables)}")
        return Endpoint(
            spec.prefix,
            url.rstrip("/"),
            os.environ[variable].strip() if variable else "",
            variable or next(iter(spec.key_variables), ""),
            self._project.settings.retry.stall_seconds,
            self._provider,
        )

    async def ready(self, name: str, progress: Progress) -> Model:
        if name not in self._ready:
            async with self._preparing:
                if name not in self._ready:
                    self._ready[name] = await self._prepare(name, progress)
        return self._ready[name]

    def forget(self) -> None:
        """The settings have changed."""
        self._ready.clear()

    async def close(self) -> None:
        for provider in self._providers.values():
            with suppress(Exception):
                await provider.close()

    async def _prepare(self, name: str, progress: Progress) -> Model:
        endpoint, info, model = self.endpoint(name), self.info(name), self._split(name)[1]
        if prepare := getattr(self._provider(endpoint.prefix), "prepare", None):
            try:
                model, info = await prepare(model, info, endpoint, progress)
            except ProviderError as error:
                raise Stop("failed", f"{name}: {error}") from error
        real_name = f"{endpoint.prefix}/{model}"
        info = self._with_settings(name, self._with_settings(real_name, info))
        return Model(real_name, model, info, endpoint)

    def _provider(self, prefix: str) -> Provider:
        if prefix not in self._providers:
            spec = self._split(f"{prefix}/-")[0]
            try:
                self._providers[prefix] = cast(Provider, load(spec.target)())
            except PLUGIN_FAULTS as error:
                raise CannotRun(
                    f"the provider {prefix} failed to load: {describe(error)}"
                ) from error
        return self._providers[prefix]

    def _split(self, name: str) -> tuple[ProviderSpec, str]:
        prefix, _, model = name.strip().partition("/")
        specs = self.specs
        if not model:
            known = [f"{spec.prefix}/{name}" for spec in specs.values() if name in spec.models]
            hint = f'did you mean "{known[0]}"?' if known else "see `oceancode models`"
            raise CannotRun(f'the model "{name}" is not of the form PROVIDER/ID; {hint}')
        if prefix.lower() not in specs and prefix not in specs:
            raise CannotRun(f'model "{name}": {unknown("provider", prefix, specs)}')
        return specs.get(prefix) or specs[prefix.lower()], model

    def _with_settings(self, name: str, info: ModelInfo) -> ModelInfo:
        if (own := self._project.settings.models.get(name)) is None:
            return info
        changes = {key: value for key, value in asdict(own).items() if value is not None}
        if own.price:
            changes["price"] = _own_price(own.price, info)
        return replace(info, **changes)


def _own_price(own: PriceSettings, info: ModelInfo) -> Price:
    """Cache writes cost more than input. Rates that the user left out keep the usual mark-up."""
    usual = info.price if info.price and info.price.input else Price(1, 1)
    if info.cache_seconds and not info.price:
        usual = Price(1, 1, cache_write=1.25, cache_write_long=2.5)
    short, long = (own.input * write_rate(usual, long=long) / usual.input for long in (False, True))
    return Price(
        own.input,
        own.output,
        own.cached,
        own.cache_write or short,
        own.cache_write_long or max(long, own.cache_write or 0),
    )


def _key(spec: ProviderSpec) -> str | None:
    """The variable that holds the provider's key."""
    return next((name for name in spec.key_variables if os.environ.get(name, "").strip()), None)


def _url(spec: ProviderSpec) -> str:
    return os.environ.get(spec.url_variable or "", "").strip()
