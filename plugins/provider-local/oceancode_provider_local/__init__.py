"""The `local/` provider runs models on this machine, with no key."""

from importlib.util import find_spec

from oceancode import ModelInfo, Price, ProviderSpec, hookimpl

INSTALL = "install the `local` extra (in a checkout: pip install '.[local]')"

_FREE = Price(0, 0)


def _smollm2(size: str, note: str) -> ModelInfo:
    return ModelInfo(
        context=8192,
        max_output=3072,
        price=_FREE,
        efforts=(),
        image_edge=0,
        family="smollm",
        note=note,
        traits={"repository": f"HuggingFaceTB/SmolLM2-{size}-Instruct"},
    )


def has_extra() -> bool:
    return all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub")))


@hookimpl
def oceancode_providers() -> list[ProviderSpec]:
    return [
        ProviderSpec(
            "local",
            f"{__name__}.provider:Local",
            key_required=False,
            default_model="smollm2",
            models={
                "smollm2": _smollm2("1.7B", "A small model, for easy changes to files you name."),
                "smollm2-360m": _smollm2("360M", "A very small model, wrong more often than not."),
                "smollm2-135m": _smollm2("135M", "A tiny model, for testing an installation."),
            },
            unknown_model=ModelInfo(context=32_768, price=_FREE, efforts=(), image_edge=0),
            rank=200,
            last_resort=has_extra,
            setup_hint=f"for a small model that needs no key, {INSTALL}",
        )
    ]
