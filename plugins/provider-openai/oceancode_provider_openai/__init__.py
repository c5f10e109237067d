"""The `openai/` provider reaches GPT over the Responses API."""

from oceancode import ProviderSpec, hookimpl
from oceancode_provider_openai.models import MODELS, OFFICIAL_URL, UNKNOWN


@hookimpl
def oceancode_providers() -> list[ProviderSpec]:
    return [
        ProviderSpec(
            "openai",
            "oceancode_provider_openai.provider:OpenAI",
            key_variables=("OPENAI_API_KEY",),
            url_variable="OPENAI_BASE_URL",
            base_url=OFFICIAL_URL,
            default_model="gpt-6.2-sol",
            models=MODELS,
            unknown_model=UNKNOWN,
            rank=20,
            setup_hint="set OPENAI_API_KEY, for GPT",
        )
    ]
