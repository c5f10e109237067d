"""JSON, TOML, YAML and XML."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath

from oceancode_tools.syntax.fault import Fault, Parser, fault_at

_JSON = (".json", ".jsonc", ".ipynb")
_YAML = (".yaml", ".yml")
_XML = (".xml", ".svg", ".xsd", ".xsl", ".xaml", ".csproj")
SUFFIXES = (*_JSON, *_YAML, *_XML, ".toml")

_NEVER_COMMENTED = ("package.json", "package-lock.json", "composer.json")
_OFTEN_COMMENTED = re.compile(
    r"\.jsonc$|/\.(?:vscode|devcontainer|zed)/|/\.[^/]*$"
    r"|/(?:[tj]sconfig|devcontainer|deno|biome|turbo|oceancode|appsettings|settings)[^/]*$"
)
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")


def parsers(path: PurePath) -> Iterator[Parser]:
    suffix = path.suffix.lower()
    if suffix in _JSON:
        if path.name in _NEVER_COMMENTED:
            yield _json
        elif not _OFTEN_COMMENTED.search(f"/{path}"):
            yield _json_unless_commented
        yield _commented_json
    elif suffix in _YAML:
        yield _yaml
    elif suffix in _XML:
        yield _xml
    elif suffix == ".toml":
        yield _toml


def _json(text: str) -> Fault | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and error.lineno == 2 and error.colno == 1:
            rows = enumerate(text.split("\n"), 1)  # This is one value to a line.
            faults = (f._replace(line=n) for n, row in rows if row.strip() and (f := _json(row)))
            return next(faults, None)
        return Fault(error.lineno, error.colno, error.msg.removesuffix(" at"))
    except RecursionError:
        pass
    return None


def _json_unless_commented(text: str) -> Fault | None:
    return _json(text) if _blanked(_COMMENT, text) == text else _commented_json(text)


def _commented_json(text: str) -> Fault | None:
    plain = _blanked(_LAST_COMMA, _blanked(_COMMENT, text))
    return _json(plain) if plain.strip() else None


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Put spaces in place of the pattern's group, so that all else keeps its line and column."""
    return pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)


def _toml(text: str) -> Fault | None:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        if not (numbers := re.findall(r"\d+", place)):
            return fault_at(text, len(text), cause)
        # TOML 1.1 lets an inline table span lines and end in a comma.
        line = text.split("\n")[int(numbers[0]) - 1]
        if not re.search(r"[{,]\s*(?:#.*)?$|,\s*}", line) or "{" not in line:
            return Fault(int(numbers[0]), int(numbers[1]), cause)
    except (ValueError, RecursionError):
        pass
    return None


def _yaml(text: str) -> Fault | None:
    import yaml

    try:
        # Events alone are parsed: no object is built, and an unknown tag is no fault.
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        if mark := error.problem_mark:
            cause = " ".join(filter(None, [error.problem, error.context]))
            if (begun := error.context_mark) and begun.line != mark.line:
                cause += f" from line {begun.line + 1}"
            return Fault(mark.line + 1, mark.column + 1, cause)
    except yaml.YAMLError:
        pass
    return None


def _xml(text: str) -> Fault | None:
    from xml.parsers import expat

    parser = expat.ParserCreate()
    # With these, entities are neither expanded nor required to be declared here.
    parser.DefaultHandler = lambda _: None
    parser.UseForeignDTD(True)
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        return Fault(error.lineno, error.offset + 1, expat.ErrorString(error.code))
    return None
