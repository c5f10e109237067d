"""A series of dialogs guides the user to a provider and a model."""

from __future__ import annotations

from textual.app import App

from oceancode import CannotRun, Client, ProviderSummary
from oceancode_pager.screens.dialog import Chooser, TextDialog
from oceancode_pager.widgets.menu import Item

_WELCOME = "Ocean Code needs a model to work with. Where should it come from?"


async def guide(app: App[None], client: Client) -> bool:
    """Offer the providers until one is set up. Return False if the user leaves without one."""
    providers = await client.query("providers")
    items = [Item([p["id"]], p, "set up" if p["set_up"] else p["hint"]) for p in providers]
    while provider := await app.push_screen_wait(
        Chooser("Set up a model", items, explanation=_WELCOME)
    ):
        try:
            if await _connect(app, client, provider):
                return True
        except CannotRun as error:
            app.notify(str(error), severity="warning", timeout=15)
    return False


async def _connect(app: App[None], client: Client, provider: ProviderSummary) -> bool:
    """Ask for what the provider needs and choose its model. Return False if the user cancels."""
    prefix, variable = provider["id"], provider["key_variable"]
    needs = None if provider["set_up"] else provider["needs"]
    if not provider["installed"]:
        raise CannotRun(f"{prefix} is not installed: {provider['hint']}")
    key = address = None
    if needs == "key":
        explanation = (
            "Paste your API key. It is never written to disk, and is used until you quit and the "
            f"work has ended. To keep it, set {variable} in your shell's profile."
        )
        if not (
            key := await app.push_screen_wait(
                TextDialog(f"{prefix}: key", explanation, secret=True)
            )
        ):
            return False
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise CannotRun("That is not a key: it has spaces or unusual characters")
    elif needs == "address":
        explanation = (
            "The server's address, such as http://localhost:8000/v1. It is saved in your settings."
        )
        if not (
            address := await app.push_screen_wait(TextDialog(f"{prefix}: address", explanation))
        ):
            return False
        if not address.startswith(("http://", "https://")):
            raise CannotRun(f'"{address}" is not an address; begin it with http:// or https://')
    model = provider["default_model"]
    if address or not model:
        explanation = "The model's name, as the provider spells it."
        model = await app.push_screen_wait(TextDialog(f"{prefix}: model", explanation, model or ""))
    if not model:
        return False
    name = f"{prefix}/{model}"
    if address:
        await client.query("save_setting", key=f"providers.{prefix}.base_url", value=address)
    if key and variable:
        await client.query("use_key", variable=variable, key=key)
    else:
        await client.query("save_setting", key="model", value=name)
    client.send({"type": "choose", "choices": {"model": name}})
    app.notify(f"Using {name}")
    return True
