"""The `bedrock/`, `vertex/` and `azure/` providers reach the makers' models through a cloud.

None has a default model. A cloud's variables are often set for other work, and what it serves
differs by account, so a cloud is used only when the user names it.
"""

from collections.abc import Callable
from functools import partial

from oceancode import ModelInfo, ProviderSpec, hookimpl


@hookimpl
def oceancode_providers() -> list[ProviderSpec]:
    return [
        _cloud(
            "bedrock",
            keys=("AWS_BEARER_TOKEN_BEDROCK",),
            secrets=("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
            hint="set AWS_REGION and pass --model bedrock/ID",
        ),
        _cloud(
            "vertex",
            keys=("VERTEX_ACCESS_TOKEN",),
            secrets=(),
            hint="set GOOGLE_CLOUD_PROJECT and pass --model vertex/ID",
        ),
        _cloud(
            "azure",
            keys=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"),
            secrets=("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD"),
            hint="set AZURE_OPENAI_ENDPOINT and pass --model azure/NAME",
        ),
    ]


def _cloud(prefix: str, keys: tuple[str, ...], secrets: tuple[str, ...], hint: str) -> ProviderSpec:
    return ProviderSpec(
        prefix,
        f"{__name__}.{prefix}:{prefix.title()}",
        key_variables=keys,
        key_required=False,
        rank=200,
        setup_hint=hint,
        describe=partial(_describe, prefix),
        secret_variables=secrets,
    )


def _describe(cloud: str, model: str, look_up: Callable[[str], ModelInfo]) -> ModelInfo:
    from oceancode_provider_clouds.facts import describe

    return describe(cloud, model, look_up)
