"""Answers the queries that `protocol/queries.py` declares. Each is a method of that name."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, get_type_hints

from oceancode.errors import CannotRun, unknown
from oceancode.host.queries.about_changes import ChangeQueries
from oceancode.host.queries.about_choices import ChoiceQueries
from oceancode.host.queries.about_context import ContextQueries
from oceancode.host.queries.about_project import ProjectQueries
from oceancode.host.queries.about_session import SessionQueries
from oceancode.host.queries.about_settings import SettingsQueries
from oceancode.host.queries.about_timeline import TimelineQueries
from oceancode.host.queries.session_undo import SessionUndo
from oceancode.protocol.shapes import require_keys

__all__ = [
    "ChangeQueries",
    "ChoiceQueries",
    "ContextQueries",
    "ProjectQueries",
    "SessionQueries",
    "SessionUndo",
    "SettingsQueries",
    "TimelineQueries",
    "answer",
]


async def answer(groups: Iterable[object], name: str, arguments: Mapping[str, Any]) -> Any:
    """Check a query's name and arguments, and have the group that knows it answer."""
    methods = {
        each: getattr(group, each)
        for group in groups
        for each in vars(type(group))
        if not each.startswith("_")
    }
    if not isinstance(name, str) or name not in methods:
        raise CannotRun(unknown("query", str(name), methods))
    parameters, hints = inspect.signature(methods[name]).parameters, get_type_hints(methods[name])
    required = [key for key, each in parameters.items() if each.default is each.empty]
    require_keys(
        f'the query "{name}"', arguments, {key: hints[key] for key in parameters}, required
    )
    return await methods[name](**arguments)
