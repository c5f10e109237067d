"""How a plugin describes a provider. The other specs are in `plugin/specs.py`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field

from oceancode.model.info import ModelInfo
from oceancode.records import record
from oceancode.targets import Target


@record(eq=False)
class ProviderSpec:
    """A source of the models named `prefix/ID`. The class is a `Provider` with no arguments."""

    prefix: str
    target: Target
    key_variables: Sequence[str] = ()
    """The variables in which the key is looked for, in order. No command ever sees them."""
    key_required: bool = True
    """Whether the default address refuses a request that has none of `key_variables`."""
    url_variable: str | None = None
    base_url: str = ""
    default_model: str | None = None
    """The id to use when the user names no model and this provider is set up."""
    models: Mapping[str, ModelInfo] = field(default_factory=dict)
    unknown_model: ModelInfo | None = None
    """The facts to assume about a model that `models` does not list."""
    rank: int = 100
    """Among the providers that are set up, the one with the lowest rank gives the default model."""
    last_resort: Callable[[], bool] | None = None
    """A function that says whether this provider can serve, with no key, when none is set up."""
    setup_hint: str = ""
    """One line on how to get a model this way, shown to a user who has none."""
    describe: Callable[[str, Callable[[str], ModelInfo]], ModelInfo] | None = None
    """A function that gives the facts of an id that `models` lacks, without asking any server.

    It is for a provider that resells the models of others. It is passed the id, and a function
    that gives the maker's facts and list price for a name such as `anthropic/claude-opus-5-6`.
    """
    secret_variables: Sequence[str] = ()
    """Commands keep these variables, but their values are hidden once this provider is used."""
