"""Keeps the token of a repository's URL out of git's arguments, which any user can list."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_WITH_LOGIN = re.compile(r"(https?://)([^/@:]*)(?::([^/@]*))?@([^/@=]+)(/.*)")
_SHORTEST_TOKEN = 20
"""A shorter name with no password is a user's, whose own helper knows the password."""
_HELPER = (
    '!f() { printf "username=%s\\npassword=%s\\n" "$BATCH_GIT_NAME" "$BATCH_GIT_PASSWORD"; }; f'
)


class Address(NamedTuple):
    url: str
    options: list[str]
    """These go before git's subcommand."""
    env: dict[str, str]


def address_of(url: str) -> Address:
    if found := _WITH_LOGIN.fullmatch(url):
        scheme, name, password, host, path = found.groups("")
        name, password = unquote(name), unquote(password)
        if (password or len(name) >= _SHORTEST_TOKEN) and (name + password).isprintable():
            key = f"credential.{scheme}{host}.helper"
            # The empty value drops the user's own helpers, which would store the token.
            options = ["-c", f"{key}=", "-c", f"{key}={_HELPER}"]
            env = {"BATCH_GIT_NAME": name, "BATCH_GIT_PASSWORD": password}
            return Address(scheme + host + path, options, env)
    return Address(url, [], {})
