"""The `anthropic/` provider reaches Claude over the Messages API."""

from oceancode import ProviderSpec, hookimpl
from oceancode_provider_anthropic.models import MODELS, OFFICIAL_URL, UNKNOWN


@hookimpl
def oceancode_providers() -> list[ProviderSpec]:
    return [
        ProviderSpec(
            "anthropic",
            "oceancode_provider_anthropic.provider:Anthropic",
            key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
            url_variable="ANTHROPIC_BASE_URL",
            base_url=OFFICIAL_URL,
            default_model="claude-opus-5-6",
            models=MODELS,
            unknown_model=UNKNOWN,
            rank=10,
            setup_hint="set ANTHROPIC_API_KEY, for Claude",
        )
    ]
