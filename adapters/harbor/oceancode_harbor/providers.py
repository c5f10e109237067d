"""The variables that each of Ocean Code's providers reads."""

from typing import NamedTuple


class Variables(NamedTuple):
    key: str | None = None
    """This gets the key that Harbor chooses."""
    url: str | None = None
    """This gets the address that Harbor chooses."""
    others: tuple[str, ...] = ()
    """These are passed on as they are."""
    extra: str | None = None
    """The extra that Ocean Code needs to sign in without a key."""


PROVIDERS = {
    "anthropic": Variables(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"),
    ),
    "openai": Variables(
        "OPENAI_API_KEY", "OPENAI_BASE_URL", ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
    ),
    "gemini": Variables("GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", ("GOOGLE_GENAI_API_VERSION",)),
    "openrouter": Variables("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    "deepseek": Variables("DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"),
    "openai-compatible": Variables("OPENAI_COMPATIBLE_API_KEY", "OPENAI_COMPATIBLE_BASE_URL"),
    "ollama": Variables("OLLAMA_API_KEY", "OLLAMA_BASE_URL"),
    "bedrock": Variables(
        "AWS_BEARER_TOKEN_BEDROCK",
        None,
        (
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
            "AWS_ACCESS_KEY_ID",
            "AWS_BEDROCK_BASE_URL",
            "AWS_DEFAULT_REGION",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            "AWS_REGION",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
        ),
        "bedrock",
    ),
    "vertex": Variables(
        "VERTEX_ACCESS_TOKEN",
        None,
        (
            "ANTHROPIC_VERTEX_BASE_URL",
            "ANTHROPIC_VERTEX_PROJECT_ID",
            "CLOUD_ML_REGION",
            "GOOGLE_API_KEY",
            "GOOGLE_CLOUD_LOCATION",
            "GOOGLE_CLOUD_PROJECT",
            "GOOGLE_VERTEX_BASE_URL",
        ),
        "vertex",
    ),
    "azure": Variables(
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        (
            "ANTHROPIC_FOUNDRY_API_KEY",
            "ANTHROPIC_FOUNDRY_BASE_URL",
            "ANTHROPIC_FOUNDRY_RESOURCE",
            "AZURE_OPENAI_AD_TOKEN",
        ),
        "azure",
    ),
}


def variables_for(model: str | None) -> Variables:
    """A prefix from the user's own settings has none, and gets its key through `--ae`."""
    return PROVIDERS.get((model or "").partition("/")[0], Variables())
