"""These providers reach servers that speak OpenAI's Chat Completions."""

from oceancode import ModelInfo, Price, ProviderSpec, hookimpl

FIRST_LISTED = "default"
"""This id stands for whichever model the server lists first."""

_COMMON_EFFORTS = ("low", "medium", "high")
_ROOM_TO_THINK = 32_000
"""A server that allows less says so, and the engine then asks for less."""
_PRICE_LISTS = {
    "https://api.cerebras.ai/v1": "cerebras",
    "https://api.deepseek.com": "deepseek",
    "https://api.deepseek.com/v1": "deepseek",
    "https://api.fireworks.ai/inference/v1": "fireworks",
    "https://api.groq.com/openai/v1": "groq",
    "https://api.mistral.ai/v1": "mistral",
    "https://api.moonshot.ai/v1": "moonshotai",
    "https://api.openai.com/v1": "openai",
    "https://api.together.xyz/v1": "together",
    "https://api.x.ai/v1": "x-ai",
}
"""These sellers bill each model at one public price. A router's price depends on its upstream."""


def _deepseek(price: Price | None = None, *, reads_images: bool = False) -> ModelInfo:
    return ModelInfo(
        context=1_000_000,
        max_output=393_216,
        price=price,
        efforts=("none", "low", "high", "max"),
        image_edge=ModelInfo.image_edge if reads_images else 0,
        family="deepseek",
        price_lists=_PRICE_LISTS,
    )


@hookimpl
def oceancode_providers() -> list[ProviderSpec]:
    return [
        ProviderSpec(
            "openrouter",
            f"{__name__}.openrouter:OpenRouter",
            key_variables=("OPENROUTER_API_KEY",),
            url_variable="OPENROUTER_BASE_URL",
            base_url="https://openrouter.ai/api/v1",
            default_model="anthropic/claude-opus-5.6",
            unknown_model=ModelInfo(
                max_output=_ROOM_TO_THINK, efforts=("none", "minimal", *_COMMON_EFFORTS, "xhigh")
            ),
            rank=40,
            setup_hint="set OPENROUTER_API_KEY",
        ),
        ProviderSpec(
            "deepseek",
            f"{__name__}.deepseek:DeepSeek",
            key_variables=("DEEPSEEK_API_KEY",),
            url_variable="DEEPSEEK_BASE_URL",
            base_url="https://api.deepseek.com",
            default_model="deepseek-v4-pro",
            models={
                "deepseek-v4-pro": _deepseek(Price(1.32, 3.96, cached=0.044)),
                "deepseek-flash": _deepseek(Price(0.30, 1.20, cached=0.006), reads_images=True),
            },
            unknown_model=_deepseek(),
            rank=50,
            setup_hint="set DEEPSEEK_API_KEY",
        ),
        ProviderSpec(
            "openai-compatible",
            f"{__name__}.chat:Chat",
            key_variables=("OPENAI_COMPATIBLE_API_KEY",),
            key_required=False,
            url_variable="OPENAI_COMPATIBLE_BASE_URL",
            default_model=FIRST_LISTED,
            unknown_model=ModelInfo(
                max_output=_ROOM_TO_THINK, efforts=_COMMON_EFFORTS, price_lists=_PRICE_LISTS
            ),
            rank=60,
            setup_hint="set OPENAI_COMPATIBLE_BASE_URL to a server such as vLLM or LM Studio",
        ),
        ProviderSpec(
            "ollama",
            f"{__name__}.ollama:Ollama",
            key_variables=("OLLAMA_API_KEY",),
            key_required=False,
            url_variable="OLLAMA_BASE_URL",
            base_url="http://localhost:11434/v1",
            default_model=FIRST_LISTED,
            unknown_model=ModelInfo(context=32_768, efforts=("none", *_COMMON_EFFORTS)),
            rank=70,
            setup_hint="start Ollama and pass --model ollama/NAME",
        ),
    ]
