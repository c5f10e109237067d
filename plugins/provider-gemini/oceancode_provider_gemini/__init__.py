"""The `gemini/` provider reaches Gemini over generateContent."""

from oceancode import ProviderSpec, hookimpl
from oceancode_provider_gemini.models import MODELS, OFFICIAL_URL, UNKNOWN


@hookimpl
def oceancode_providers() -> list[ProviderSpec]:
    return [
        ProviderSpec(
            "gemini",
            "oceancode_provider_gemini.provider:Gemini",
            # Google's SDK looks for the key in this order too.
            key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
            url_variable="GOOGLE_GEMINI_BASE_URL",
            base_url=OFFICIAL_URL,
            default_model="gemini-4-hydrogen",
            models=MODELS,
            unknown_model=UNKNOWN,
            rank=30,
            setup_hint="set GEMINI_API_KEY, for Gemini, which has a free tier",
        )
    ]
