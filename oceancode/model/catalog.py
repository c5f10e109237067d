"""The catalog turns a name such as `PROVIDER/ID` into a model that can be asked."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import cast

from oceancode.errors import PLUGIN_FAULTS, CannotRun, Stop, describe, unknown
from oceancode.model.hiding import hiding_keys
from oceancode.model.info import UNSTATED, ModelInfo, Price, write_rate
from oceancode.model.list_prices import list_price, without_date
from oceancode.model.provider import Endpoint, Progress, Provider, ProviderError
from oceancode.model.spec import ProviderSpec
from oceancode.records import record
from oceancode.redaction import Secrets
from oceancode.settings.project import Project
from oceancode.settings.schema import PriceSettings
from oceancode.targets import load

_LIMITS = ("context", "max_output", "image_edge", "image_pixels")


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


class ModelCatalog:
    def __init__(
        self,
        installed: Mapping[str, ProviderSpec],
        project: Project,
        secrets: Secrets | None = None,
    ) -> None:
        self._secrets = Secrets() if secrets is None else secrets
        self._plugged_in, self._project = installed, project
        self._providers: dict[str, Provider] = {}
        self._borrowed: dict[tuple[str, str], Provider] = {}
        self._ready: dict[str, Model] = {}
        self._preparing = asyncio.Lock()

    @property
    def _installed(self) -> Mapping[str, ProviderSpec]:
        """A user's own endpoint keeps a name such as `azure`, unless it is `like` that reseller."""
        own = {name for name, each in self._project.settings.providers.items() if each.like != name}
        return {
            prefix: spec
            for prefix, spec in self._plugged_in.items()
            if not (spec.describe and prefix in own)
        }

    @property
    def specs(self) -> dict[str, ProviderSpec]:
        """The installed providers come first, by rank, then the endpoints in the settings."""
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
        """Return the model for a user who names none, and a note for them, which may be empty."""
        specs = [spec for spec in self.specs.values() if spec.default_model]
        for is_set_up in (_key_variable, _url_from_environment):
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
        """Return what is known of a model, without asking its provider."""
        if name in self._ready:
            return self._ready[name].info
        spec, model = self._split(name)
        # The lookup is slow, so it waits for the first request unless a cap needs the price now.
        is_capped = self._project.settings.bounds.max_cost is not None
        info = self._stated_info(name, with_list_price=is_capped)
        # A snapshot of a model in the table gets that model's price when it is prepared.
        if is_capped and info.price is None and without_date(model) not in spec.models:
            return replace(info, price=self._list_price(model, info, _address(spec)))
        return info

    def usable(self) -> Iterator[str]:
        """Yield the known models of each provider that is set up, with its default first."""
        for spec in self.specs.values():
            if self.is_set_up(spec):
                ids = dict.fromkeys(filter(None, [spec.default_model, *spec.models]))
                yield from (f"{spec.prefix}/{model}" for model in ids)

    def is_set_up(self, spec: ProviderSpec) -> bool:
        return bool(
            _key_variable(spec)
            or _url_from_environment(spec)
            or spec.prefix in self._project.settings.providers
        )

    def other_family(self, name: str) -> str | None:
        own = self.info(name).family
        return next((other for other in self.usable() if self.info(other).family != own), None)

    def endpoint(self, name: str) -> Endpoint:
        """Return where a model is served, or raise `CannotRun` if its address or key is missing."""
        spec, _ = self._split(name)
        url, variable = _address(spec), _key_variable(spec)
        if spec.url_variable and not url:
            raise CannotRun(f"{name} needs a server: set {spec.url_variable} to its address")
        needs_key = spec.key_variables and spec.key_required and not _url_from_environment(spec)
        if needs_key and not variable:
            raise CannotRun(f"{name} needs a key: set {' or '.join(spec.key_variables)}")
        return Endpoint(
            spec.prefix,
            url,
            os.environ[variable].strip() if variable else "",
            variable or next(iter(spec.key_variables), ""),
            self._project.settings.retry.stall_seconds,
            partial(self._wire, name),
        )

    async def ready(self, name: str, progress: Progress) -> Model:
        if name not in self._ready:
            async with self._preparing:
                if name not in self._ready:
                    self._ready[name] = await self._prepare(name, progress)
        return self._ready[name]

    def forget(self) -> None:
        """Drop the prepared models, so that changed settings apply to them."""
        self._ready.clear()
        self._borrowed.clear()

    async def close(self) -> None:
        for provider in self._providers.values():
            with suppress(Exception):
                await provider.close()

    async def _prepare(self, name: str, progress: Progress) -> Model:
        endpoint, (spec, model) = hiding_keys(self.endpoint(name), self._secrets), self._split(name)
        for variable in spec.secret_variables:
            self._secrets.add(os.environ.get(variable, "").strip())
        if spec.describe:
            info = await asyncio.to_thread(self._stated_info, name, with_list_price=True)
        else:
            info = self._stated_info(name)
        if prepare := getattr(self._provider(endpoint.prefix), "prepare", None):
            try:
                model, info = await prepare(model, info, endpoint, progress)
            except ProviderError as error:
                raise Stop("failed", f"{name}: {error}") from error
        real_name = f"{endpoint.prefix}/{model}"
        info = self._with_settings(name, self._with_settings(real_name, info))
        if info.price is None and endpoint.base_url in info.price_lists:
            price = await asyncio.to_thread(self._list_price, model, info, endpoint.base_url)
            info = replace(info, price=price)
        return Model(real_name, model, info, endpoint)

    def _stated_info(self, name: str, *, with_list_price: bool = False) -> ModelInfo:
        """Return what the provider's table and the user's settings say of a model."""
        spec, model = self._split(name)
        known = self._table_row(spec, model, with_list_price=with_list_price) or ModelInfo()
        return self._with_settings(name, replace(known, family=known.family or spec.prefix))

    def _table_row(
        self, spec: ProviderSpec, model: str, *, with_list_price: bool = False
    ) -> ModelInfo | None:
        """A named endpoint has the table of the provider that it is like, without the prices."""
        if spec.describe and model not in spec.models:
            from oceancode.model.resale import makers_info

            look_up = partial(makers_info, self._installed, with_list_price=with_list_price)
            return spec.describe(model, look_up)
        if spec.prefix in self._installed:
            return spec.models.get(model) or spec.unknown_model
        like = self.specs[self._project.settings.providers[spec.prefix].like]
        row = self._table_row(like, model)
        return row if row is None or row is spec.unknown_model else replace(row, price=None)

    def _list_price(self, model: str, info: ModelInfo, address: str) -> Price | None:
        """Return the price that the seller at `address` lists. A prefix proves nothing of that."""
        if address not in info.price_lists:
            return None
        for spec in self._installed.values():
            row = spec.models.get(model) or spec.models.get(without_date(model))
            if address == spec.base_url and row and row.price:
                return row.price
        return list_price(info.price_lists[address], model)

    def _wire(self, name: str, prefix: str) -> Provider:
        """Return the provider of `prefix`, as the provider of the model `name` is to use it."""
        if prefix == self._split(name)[0].prefix:
            return self._provider(prefix)
        if (name, prefix) not in self._borrowed:
            spec = self._split(f"{prefix}/-")[0]
            from oceancode.model.borrowing import BorrowedWire

            self._borrowed[name, prefix] = BorrowedWire(
                self._provider(prefix),
                self._secrets,
                lambda model: replace(self._table_row(spec, model) or ModelInfo(), price=None),
                partial(self._add_limits, name),
                partial(self._learn, name),
            )
        return self._borrowed[name, prefix]

    def _add_limits(self, name: str, own: ModelInfo, known: ModelInfo) -> ModelInfo:
        """Fill in what is `known` to a wire, unless its borrower describes the model itself."""
        spec, model = self._split(name)
        if self._table_row(spec, model):
            return own
        known = self._with_settings(name, known)
        gaps = [key for key in _LIMITS if getattr(own, key) == getattr(ModelInfo, key)]
        facts = {key: getattr(known, key) for key in gaps}
        if known.family and own.family == spec.prefix:
            facts["family"] = known.family
        borrower = type(self._provider(spec.prefix))
        if getattr(borrower, "refresh", Provider.refresh) is not Provider.refresh:
            facts["cache_seconds"] = own.cache_seconds or known.cache_seconds
        return replace(own, price=known.price or own.price, **facts)

    def _learn(self, name: str, known: ModelInfo) -> None:
        """Complete a ready model's facts with those that are `known` to a wire that it borrows."""
        if model := self._ready.get(name):
            model.info = self._add_limits(name, model.info, known)
            if model.info.efforts is UNSTATED and not (known.efforts or known.efforts is UNSTATED):
                model.info = replace(model.info, efforts=())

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


def _key_variable(spec: ProviderSpec) -> str | None:
    """Return the name of the first of the provider's key variables that is set."""
    return next((name for name in spec.key_variables if os.environ.get(name, "").strip()), None)


def _address(spec: ProviderSpec) -> str:
    return (_url_from_environment(spec) or spec.base_url).rstrip("/")


def _url_from_environment(spec: ProviderSpec) -> str:
    return os.environ.get(spec.url_variable or "", "").strip()
