"""Finds the secrets in each kind of file that holds them."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from oceancode import jsonc
from oceancode.errors import CannotRun
from oceancode.redaction.env_format import assignments
from oceancode.redaction.judging import (
    Secret,
    password,
    secrets_in,
    secrets_of_variables,
    secrets_within,
)
from oceancode.redaction.private_keys import BEGIN, key_lines

Kind = Literal["env", "sample", "key", "account", "settings", "credentials"]

_LINE = r"(?m)^[ \t-]*[\"']?([^\s=\"']+?)[\"']?[ \t]*(?:=|: )[ \t]*[\"']?(.*?)[\"',]*[ \t\r]*$"
_ACCOUNT_KEYS = ("client_secret", "refresh_token", "private_key_id")


def decoded(data: bytes) -> str:
    """PowerShell saves text as UTF-16. Other binary data holds nothing that could be printed."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    return "" if b"\0" in data else data.decode(errors="replace").removeprefix("\ufeff")


def secrets_of(kind: Kind, name: str, text: str) -> Iterator[Secret]:
    """Yield the secrets in the text of a file that has this kind and name."""
    yield from map(Secret, key_lines(text))
    if kind == "env":
        yield from secrets_of_variables(assignments(text), private=True)
    elif kind == "key":
        yield from _of_key(text)
    elif kind == "account":
        # A file of translations may have such a name too, so only these keys count.
        for key, value in re.findall(rf'"({"|".join(_ACCOUNT_KEYS)})"\s*:\s*"([^"\s]+)"', text):
            yield from (each for each in password(key, value) if re.search(r"\d", value))
    elif kind == "settings":
        yield from _of_settings(text)
    elif kind == "credentials":
        yield from _of_credentials(name, text)


def placeholders_of(sample: str) -> Iterator[str]:
    """Yield what would count as a secret in a sample file, such as `.env.example`."""
    yield from (value for _, value in assignments(sample))
    yield from (secret.value for secret in secrets_of("env", "", sample))


def secrets_of_arguments(words: list[str]) -> Iterator[Secret]:
    """Yield the secrets in a program's arguments, as in `--api-key VALUE`."""
    for before, word in pairwise(["", *words]):
        is_value = before.startswith("--") and "=" not in before and not word.startswith("-")
        yield from secrets_in(before.lstrip("-") if is_value else "", word, private=True)


def _of_key(text: str) -> Iterator[Secret]:
    if putty := re.search(r"Private-Lines: \d+\s+([A-Za-z0-9+/=\s]+)\nPrivate-", text):
        yield from map(Secret, putty[1].split())
    elif len(words := text.split(maxsplit=1)) == 1 and len(words[0]) >= 16:
        yield from password("", words[0])


def _of_settings(text: str) -> Iterator[Secret]:
    try:
        data = jsonc.parse(text, "")
    except CannotRun:
        yield from secrets_within(text)
        return
    for name, section in data.items():
        if name != "permissions":
            yield from _of_data(name, section)


def _of_data(name: str, data: object) -> Iterator[Secret]:
    pending = [(name, data, False)]
    for name, value, private in pending:
        if isinstance(value, str):
            yield from secrets_in(name, value, private=private or name.endswith(("url", "urls")))
        elif isinstance(value, dict):
            pending += ((key, each, name in ("env", "headers")) for key, each in value.items())
        elif isinstance(value, list) and name == "args":
            yield from secrets_of_arguments([each for each in value if isinstance(each, str)])
        elif isinstance(value, list):
            pending += ((name, each, False) for each in value)


def _of_credentials(name: str, text: str) -> Iterator[Secret]:
    if text.lstrip().startswith(("{", '["', "[{")):
        try:
            yield from _of_data("", json.loads(text))
            return
        except (ValueError, RecursionError):
            pass
    if text.startswith(BEGIN):
        return
    if name.endswith("netrc"):
        for quoted, bare in re.findall(r'\bpassword\s+(?:"([^"\n]*)"|(\S+))', text):
            yield from password("password", quoted or bare)
    elif name == ".pgpass":
        for user, word in re.findall(r"(?m)^(?:[^:\n]*:){3}([^:\n]*):(.*?)\r?$", text):
            for each in {word, re.sub(r"\\(.)", r"\1", word)}:
                yield from password(user, each)
    elif name.endswith(".xml"):
        for tag, word in re.findall(r"<(master|password|passphrase)>([^<\n]+)<", text):
            yield from password(tag, word)
    elif name.endswith("token"):
        yield from _of_key(text)
    else:
        # In `.npmrc` a registry's address comes before the name.
        for key, value in re.findall(_LINE, text):
            yield from secrets_in(key.rpartition(":")[2], value)
        yield from secrets_within(text)
