"""Seeded damage to bytes and to JSON values, and a loop that names each case that fails."""

import copy
import json
import random
import re
import time
import traceback
from contextlib import contextmanager

from .campaign import LONG, SEED

_SLOWEST_SECONDS = 10
"""Of processor time, for one case: a busy machine does not add to it."""
PIECES = [
    *(bytes([each]) for each in b"{}[]\":,'\\/*#-`<> \t\r\n\x00\xff"),
    *(each.encode() for each in ("\ufeff", "\u2028", "\x85", "“", "\x1b[2J", "\\ud800", "\\u0000")),
    *(b"null", b"1e999", b"-1", b"//", b"/*", b"<!--", b"```", b"\n\n", b"\r\n"),
    *(each * 5000 for each in (b"[", b"9", b" ", b"\x00")),
]
VALUES = [
    *(None, True, False, 0, 1, -1, 0.5, 1e-320, 1e308, 2**31, 10**30, 10**400),
    *(float("nan"), float("inf")),
    *("", " ", "x", "*", "/", "..", "a\nb", "\0", "\ud800", "\x1b[2J", "[/b]", "{0}%s", "é" * 9000),
    *([], [None], [[]], ["x"], [7], [{}], {}, {"": None}, {"x": {}}, {"$blob": "x"}),
]


def damaged_bytes(chance, data):
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(len(data) + 1)
        end = min(len(data), start + chance.choice([1, 1, 8, 100, 4096]))
        middle = chance.choice(
            [
                b"",
                chance.choice(PIECES),
                chance.choice(PIECES) + data[start:end],
                data[start:end] * 2,
                bytes(end - start),  # as a power cut leaves a block that was never written
                bytes(each ^ 1 << chance.randrange(7) for each in data[start:end]),
            ]
        )
        data = data[:start] + middle + (b"" if chance.random() < 0.05 else data[end:])
    return data


def damaged_value(chance, value):
    """A copy with one member removed, repeated, or replaced by a bad or a misplaced value."""
    value = copy.deepcopy(value)
    places = list(_places(value))
    holder, key = chance.choice(places)
    how = chance.random()
    if how < 0.15:
        del holder[key]
    elif how < 0.25 and isinstance(holder, list):
        holder.insert(chance.randrange(len(holder)), holder[key])
    elif how < 0.35:
        other, other_key = chance.choice(places)
        holder[key] = copy.deepcopy(other[other_key])
    else:
        alike = [each for each in VALUES if _kind(each) == _kind(holder[key])]
        holder[key] = chance.choice(alike if alike and how < 0.7 else VALUES)
    return value


def damaged_message(chance, value):
    """One line of JSON, without its end, in which a value or some bytes are damaged."""
    if chance.random() < 0.25:
        return damaged_bytes(chance, json.dumps(value).encode())
    return json.dumps(damaged_value(chance, value)).encode()


def assert_plain_words(text):
    """An error gives its cause in words, and not as Python would."""
    assert text.strip(), "it failed without a word"
    assert not re.search(r"Traceback|[Ii]nternal error|\b[A-Z]\w+(Error|Exception)\b", text), text


def _kind(value):
    return float if type(value) is int else type(value)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


class Cases:
    """`for case in cases: with case as chance: …`. Every case runs, and each fault is told once."""

    def __init__(self, name, short, long):
        self._name, self._total, self._faults = name, long if LONG else short, {}

    def __iter__(self):
        yield from map(self._case, range(self._total))
        assert not self._faults, "\n\n".join(self._faults.values())

    @contextmanager
    def _case(self, number):
        began = time.process_time()
        try:
            yield random.Random(f"{SEED} {self._name} {number}")
            assert time.process_time() - began < _SLOWEST_SECONDS, "it took too long"
        except Exception as error:
            last = traceback.format_tb(error.__traceback__)[-1]
            told = f"{self._name} {number}: {ascii(error)[:600]}\n{last}"
            self._faults.setdefault((last, str(error)[:40]), told)
