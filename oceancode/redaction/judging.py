"""Decides from a setting's name and value which parts of it are secret.

A value that is hidden by mistake mangles every file that holds the same characters. So one that
could be an ordinary word is hidden only after its name, or as the password in a URL.
"""

import os
import re
from binascii import b2a_base64
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from oceancode.redaction import private_keys


class Secret(NamedTuple):
    value: str
    name: str | None = None
    """If this is set, the value is hidden only after this name and in URLs."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SECRET_ENDINGS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "secretkey")
_SECRET_WORDS = _set(
    "accesskey auth authkey authorization cookie credential credentials creds key keys pass pat "
    "pepper pin privatekey psk pw pwd salt secrets sig webhook"
)
_VARIANTS = _set(
    "b base data dev development hex live local new old previous prod production staging test v "
    "value"
)
"""These may follow the word that says what a value is, as in `SECRET_KEY_BASE`."""
_OTHER_KEYS = _set(
    "cache config foreign gpg hash host hot idempotency integrity object partition primary "
    "project routing row s site sort"
)
"""A key of one of these kinds is a name."""
_PUBLIC = _set("pub public publishable")
_LABELS = _set(
    "account address arn bucket cert certificate checksum commit digest dir domain file "
    "fingerprint hash host id ids model name path ref revision sha sid tag user username uuid "
    "version"
)
_ORDINARY = _set(
    "0 1 allow always ask auto basic bearer default deny dev development disabled dummy empty "
    "enabled example false include local localhost mysql never nil no none null oauth off on "
    "optional postgres production redis required test todo true undefined unset value yes"
)
_SCHEMES = ("bearer", "basic", "token", "bot", "apikey")
_LONG = 16
"""A phrase of this length is no longer likely to turn up by chance."""

_SIGNS = ("auth", "cookie", "cred", "key", "pass", "pwd", "secret", "sig", "token")
"""Most texts have none of these, and need no closer look."""
_NAME_ENDINGS = ("USER", "USERNAME", "_DB", "DATABASE", "_NAME")
_FILE_ENDINGS = (".json", ".pem", ".key", ".p8", ".p12", ".txt", ".csv", ".yml", ".yaml", ".crt")
_BLANKS = ("xxxxxx", "****", "...")
_REQUESTS = ("your", "insert", "replace", "change", "placeholder")
_TOKEN_STARTS = tuple(
    _set(
        "sk- sk_ rk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xapp- npm_ pypi- hf_ "
        "whsec_ AIza ya29. SG. AGE-SECRET-KEY- eyJ"
    )
)

_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_REFERENCE = r"\$[A-Z_]+|\$\(.*\)|.*\$\{\w+(?::?[-=?][^}]*)?\}.*|\$?\{\{.*\}\}"
_REQUEST = rf"(?:\w+-)?(?:{'|'.join(_REQUESTS)})(?:me|it|this)?(?:[-_ ][a-z_ -]*)?"
_COMMON = r"(?i)(?:password|passw0rd|secret|admin|test|root|qwerty)?[-_]?(?:1|12|123\d*)!?"
_WORD = r"[\w.-]{23,}"
_URL = r"://(?:([^\s/:@]*)(?::([^\s/]{0,4000}|[^\s@]{0,200}))?@)?([^\s\"'?#,;]*)"
_PAIR = (
    r"(?<![\w.*-])(?:([\w.-]{2,80}+)[\"']?[ \t]*[=:](?!//)|(--[\w-]{2,80}+) (?!-))[ \t]*"
    r"(?=\"([^\"\n]*)\"|'([^'\n]*)'|((?:(?i:bearer|basic|token) )?[^\s\"',;&]{1,4000}))"
)


def secrets_in(name: str, value: str, *, private: bool = False) -> Iterator[Secret]:
    """Yield the secrets in one setting.

    `private` says that it comes from a place for secrets, where a random value needs no such name.
    """
    value = value.strip()
    yield from _whole(name, value, private)
    if len(value) > 6 and (value.startswith(_TOKEN_STARTS) or not value.isalnum()):
        yield from secrets_within(value, in_paths=private or _may_be_secret(_words(name)))


def secrets_of_variables(
    variables: Iterable[tuple[str, str]], *, private: bool = False
) -> Iterator[Secret]:
    """In development, the password is often the name of the user or of the database too."""
    variables = list(variables)
    names = {value for name, value in variables if name.upper().endswith(_NAME_ENDINGS)}
    for name, value in variables:
        for secret in secrets_in(name, value, private=private):
            is_name = secret.value in names and not _is_opaque(secret.value)
            yield Secret(secret.value, name) if is_name else secret


def secrets_within(text: str, *, in_paths: bool = False) -> Iterator[Secret]:
    """Yield the keys, the tokens, the passwords of URLs and the `name=value` secrets in a text."""
    yield from map(Secret, private_keys.key_lines(text))
    if len(text) > 22 and any(start in text for start in _TOKEN_STARTS):
        tokens = (word for word in re.findall(_WORD, text) if word.startswith(_TOKEN_STARTS))
        yield from (Secret(each) for each in tokens if _is_random(each) and not _is_ordinary(each))
    if "://" in text:
        for user, password, path in re.findall(_URL, text):
            yield from _of_url(user, password, path if in_paths else "")
    lowered = text.lower()
    if ("=" in text or ":" in text or "--" in text) and any(each in lowered for each in _SIGNS):
        for name, flag, *values in re.findall(_PAIR, text):
            yield from _whole((name or flag).lstrip("-"), "".join(values), False)


def password(name: str, value: str) -> Iterator[Secret]:
    """Yield a value that is known to be a password, to be hidden as widely as is safe."""
    if not _is_ordinary(value) and value.lower() != name.lower():
        yield Secret(value, None if _is_distinct(value) else name)


def _whole(name: str, value: str, private: bool) -> Iterator[Secret]:
    words = _words(name)
    if not (value and words) or _PUBLIC.intersection(words):
        return
    if not (private or _may_be_secret(words)):
        return
    scheme, _, token = value.partition(" ")
    value = token.strip() if token and scheme.lower() in _SCHEMES else value
    if _is_compound(value) or _is_place(value):
        return
    if _is_secret(words):
        for line in map(str.strip, value.split("\n")):
            # Many a key is the name of something, and such a name may be long.
            if words[-1] in ("key", "keys", "auth", "cookie") and _is_phrase(line):
                yield from (Secret(each.value, name) for each in password(name, line))
            else:
                yield from password(name, line)
    elif words[-1] not in _LABELS and _is_opaque(value) and not _is_ordinary(value):
        yield Secret(value)


def _of_url(user: str, word: str, path: str) -> Iterator[Secret]:
    is_port = "/" in word and word.partition("/")[0].isdigit()
    if word not in ("", user, "pass", "password", "x-oauth-basic") and not is_port:
        for each in {word, unquote(word)}:
            yield from password("", each)
        if _is_distinct(word) and not _is_ordinary(word):
            login = unquote(f"{user}:{word}").encode(errors="replace")
            yield Secret(b2a_base64(login, newline=False).decode())  # A Basic header has this.
    parts = [user, *path.split("/")[1:]]
    yield from (Secret(each) for each in parts if _is_opaque(each) and not _is_ordinary(each))


def _words(name: str) -> list[str]:
    words = [word.lower() for word in _NAME_PARTS.findall(name)]
    while words[1:] and words[-1] in _VARIANTS:
        words.pop()
    return words


def _is_secret_word(word: str) -> bool:
    return word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS)


def _may_be_secret(words: list[str]) -> bool:
    return any(map(_is_secret_word, words)) and not _is_other_key(words)


def _is_secret(words: list[str]) -> bool:
    return _is_secret_word(words[-1]) and not _is_other_key(words)


def _is_other_key(words: list[str]) -> bool:
    return words[-1] in ("key", "keys") and not _OTHER_KEYS.isdisjoint(words[-2:-1])


def _is_ordinary(value: str) -> bool:
    lowered = value.lower()
    if lowered in _ORDINARY or not any(map(str.isalnum, value)):
        return True
    if value[0] + value[-1] in ("<>", "%%") or any(each in lowered for each in _BLANKS):
        return True
    # The patterns are slow to compile, and every start would pay for that.
    if ("$" in value or "{{" in value) and re.fullmatch(_REFERENCE, value):
        return True
    return any(each in lowered for each in _REQUESTS) and bool(re.fullmatch(_REQUEST, lowered))


def _is_compound(value: str) -> bool:
    """Whether the value has parts of its own, of which only some are secret."""
    is_json = value[:1] in "{[" and value[1:].lstrip().startswith(('"', "{"))
    return is_json or private_keys.BEGIN in value or "://" in value[:40]


def _is_place(value: str) -> bool:
    """A key in Base64 may start with a slash too."""
    if value.startswith(("~/", "./", "../", "$HOME/")):
        return True
    if value.startswith("/"):
        is_key = re.fullmatch(r"[A-Za-z0-9+/]{32,}=*", value) and _is_random(value)
        return not is_key or os.path.lexists(value)
    return value.endswith(_FILE_ENDINGS)


def _is_phrase(value: str) -> bool:
    """Whether the value is made of words, and not like a key."""
    return bool(re.fullmatch(r"[A-Za-z_ .:/-]+", value)) and not _is_random(value)


def _is_distinct(value: str) -> bool:
    """Whether a password is unlikely to be in a text for any other reason."""
    if len(value) >= _LONG:
        return len(set(value)) > 2
    is_common = value.isdigit() or re.fullmatch(_COMMON, value)
    return len(value) >= 8 and not (is_common or _is_phrase(value))


def _is_opaque(value: str) -> bool:
    """Whether a value looks generated, whatever its name."""
    if len(value) < 20 or not re.fullmatch(r"[\w+/=:.~-]+", value):
        return False
    # A model's or an image's name mixes letters and digits too, but in short parts.
    longest = max(re.split(r"[-_.:/]", value), key=len)
    return len(longest) >= 12 and _is_random(longest) and not longest.isalpha()


def _is_random(value: str) -> bool:
    """Whether capitals, small letters and digits take turns more often than they do in words."""
    kinds = ["0" if each.isdigit() else each.isupper() for each in value[:200] if each.isalnum()]
    # A capital that starts a word is no turn.
    turns = sum(one != other and (one, other) != (True, False) for one, other in pairwise(kinds))
    return turns >= max(3, len(kinds) / 5)
