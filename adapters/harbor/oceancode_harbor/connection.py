"""Chooses the model's key and address as Harbor does for its own agents."""

from collections.abc import Callable
from dataclasses import replace

from harbor.agents.agent_auth_resolution import (
    ModelConnectionSpec,
    ProviderAccess,
    ResolvedModelConnection,
)

from oceancode_harbor.providers import variables_for

Lookup = Callable[..., tuple[str, str] | None]


def spec_for(model: str | None) -> ModelConnectionSpec:
    key, url, *_ = variables_for(model)
    return ModelConnectionSpec(
        agent_provider_access=ProviderAccess([key] if key else [], [url] if url else [])
    )


def in_our_variables(
    chosen: ResolvedModelConnection, model: str | None, lookup: Lookup
) -> ResolvedModelConnection:
    """Only the model's own provider is named, so no other key of the user's enters a container."""
    names = variables_for(model)
    env = dict(found for name in names.others if (found := lookup(name)))
    for name, value in (names.key, chosen.api_key), (names.url, chosen.user_supplied_base_url):
        if name and value:
            env[name] = value
    return replace(
        chosen,
        env=env,
        api_key_destination_name=names.key if chosen.api_key else None,
        base_url_destination_names=[names.url] if names.url else [],
        can_configure_base_url=names.url is not None,
    )
