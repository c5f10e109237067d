"""Carries over trust that was given in version 0.1, which asked about fewer settings."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from oceancode.settings.schema import Keys, Raw
from oceancode.settings.spending import InstalledProvider
from oceancode.settings.trust import Withheld, record_file, trust


def migrate(
    root: Path,
    withheld: Withheld,
    loosening: Collection[Keys],
    user: Raw,
    providers: Iterable[InstalledProvider],
) -> None:
    """Trusts the project if everything that version 0.1 asked the user about is unchanged."""

    def was_asked(keys: Keys, value: object) -> bool:
        match keys, value:
            case ("models", name, "price"), _:
                return _had_a_price(name.strip().lower(), user, providers)
            case ("auto", "pickers"), list(pickers):
                return not set(pickers) <= set(user.get("auto", {}).get("pickers", pickers))
        return keys in loosening or keys == ("subagent",)

    asked = {
        keys: value
        for keys, value in (withheld.settings | withheld.weighed).items()
        if was_asked(keys, value)
    }
    with suppress(OSError):
        if record_file(root).read_bytes() == Withheld(asked, withheld.mode_files).digest.encode():
            trust(root, withheld)


def _had_a_price(name: str, user: Raw, providers: Iterable[InstalledProvider]) -> bool:
    if any(each.lower() == name and m.get("price") for each, m in user.get("models", {}).items()):
        return True
    return any(
        any(model.lower() in name for model in spec.models)
        or (not spec.models and spec.base_url.startswith("https"))
        for spec in providers
        if name.startswith(f"{spec.prefix.lower()}/")
    )
