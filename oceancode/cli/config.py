"""The group `oceancode config`, which describes the settings for editors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import click
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, NoDefault
from pydantic_core.core_schema import WithDefaultSchema

from oceancode.cli.plugin_commands import ExtensibleGroup
from oceancode.cli.shared import print_json, warn
from oceancode.errors import PLUGIN_FAULTS, describe
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import SettingsSpec
from oceancode.settings.schema import Settings
from oceancode.targets import load


@click.group(cls=ExtensibleGroup)
def config() -> None:
    """Describe oceancode.json."""


@config.command()
def schema() -> None:
    """Print the JSON Schema of oceancode.json.

    It includes the sections of the installed plugins. No settings are read, so it also works when
    they are broken.
    """
    registry = Registry()
    registry.warn = warn
    registry.load_installed()
    print_json(settings_schema(registry.settings, registry.warn))


def settings_schema(
    sections: Mapping[str, SettingsSpec], warn: Callable[[str], None]
) -> dict[str, Any]:
    adapters: dict[str, TypeAdapter[Any]] = {"": TypeAdapter(Settings)}
    for key, spec in sections.items():
        try:
            (adapter := TypeAdapter(load(spec.target))).json_schema()
        except PLUGIN_FAULTS as error:
            warn(f'the section "{key}" cannot be described: {describe(error)}')
            adapter = TypeAdapter(Any)
        adapters[key] = adapter
    # The schemas are made together, so that two classes with one name each get a definition.
    parts, shared = TypeAdapter.json_schemas(
        [(key, "validation", adapter) for key, adapter in adapters.items()],
        schema_generator=_WithListDefaults,
    )
    definitions = shared["$defs"]
    core = definitions.pop(parts.pop(("", "validation"))["$ref"].rpartition("/")[2])
    own_address = {"$schema": {"type": "string", "description": "This schema's address."}}
    of_plugins = {key: part for (key, _), part in parts.items() if key not in core["properties"]}
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **core,
        "title": "oceancode.json",
        "properties": own_address | core["properties"] | of_plugins,
        "$defs": definitions,
    }


class _WithListDefaults(GenerateJsonSchema):
    def get_default_value(self, schema: WithDefaultSchema) -> Any:
        if "default_factory" in schema and not schema.get("default_factory_takes_data"):
            made = schema["default_factory"]()  # type: ignore[call-arg]
            return made if isinstance(made, list) else NoDefault
        return super().get_default_value(schema)
