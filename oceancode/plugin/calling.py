"""Calls one hook of every plugin, in pluggy's order and with pluggy's wrappers.

pluggy's own call stops at the first exception, and does not say which plugin returned what. Here
each plugin is called separately, so a broken one is named in a warning and the others still count.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import pluggy

from oceancode.errors import PLUGIN_FAULTS, describe
from oceancode.plugin.validation import item_fault
from oceancode.records import record


@record
class Offer:
    """One item that a hook returned: a spec, or the path of a mode's file."""

    plugin: str
    item: Any
    overrides: bool
    """Whether the item is meant to replace a later one with the same id."""


class HookCall:
    def __init__(
        self,
        hook: pluggy.HookCaller,
        expected: tuple[type, ...],
        project: object,
        blame: Callable[[str, str], None],
    ) -> None:
        self._hook = hook
        self._expected = expected
        self._project = project
        self._blame = blame

    def offers(self, plugin_order: Sequence[str]) -> list[Offer]:
        """Returns the valid items. `plugin_order` decides between hooks that are marked alike."""

        def position(impl: pluggy.HookImpl) -> tuple[bool, int, int]:
            rank = 1 if impl.trylast else -1 if impl.tryfirst else 0
            return not _is_wrapper(impl), rank, plugin_order.index(impl.plugin_name)

        results = self._call_all(sorted(self._hook.get_hookimpls(), key=position))
        return [offer for result in results for offer in result]

    def _call_all(self, impls: list[pluggy.HookImpl]) -> list[list[Offer]]:
        if impls and _is_wrapper(impls[0]):
            return self._call_wrapper(impls[0], impls[1:])
        return [result for impl in impls if (result := self._call_plain(impl)) is not None]

    def _call_plain(self, impl: pluggy.HookImpl) -> list[Offer] | None:
        try:
            with redirect_stdout(sys.stderr):
                items = self._start(impl)
                items = list(items) if isinstance(items, Iterator) else items
        except PLUGIN_FAULTS as error:
            self._fault(impl, f"raised {describe(error)}")
            return None
        if isinstance(items, list | tuple):
            valid = self._valid(impl, items)
            return [Offer(impl.plugin_name, item, impl.tryfirst) for item in valid]
        if items:
            self._fault(impl, f"returned a {type(items).__name__}, not a list")
        return None

    def _call_wrapper(
        self, wrapper: pluggy.HookImpl, inner: list[pluggy.HookImpl]
    ) -> list[list[Offer]]:
        """Calls `inner` within `wrapper`. If the wrapper fails, their results stay as they were."""
        try:
            with redirect_stdout(sys.stderr):
                next(generator := self._start(wrapper))
        except PLUGIN_FAULTS as error:
            ended = isinstance(error, StopIteration)
            self._fault(wrapper, "did not yield" if ended else f"raised {describe(error)}")
            return self._call_all(inner)
        results = self._call_all(inner)
        try:
            with redirect_stdout(sys.stderr):
                lists = _finish(wrapper, generator, [[o.item for o in each] for each in results])
        except PLUGIN_FAULTS as error:
            self._fault(wrapper, f"raised {describe(error)}")
            return results
        if not (_is_list(lists) and all(map(_is_list, lists))):
            self._fault(wrapper, "is a wrapper, so its result must be a list of the plugins' lists")
            return results
        # An item that the wrapper passed on still belongs to the plugin that made it.
        passed_on = {id(offer.item): offer for result in results for offer in result}
        return [
            [
                passed_on.get(id(item)) or Offer(wrapper.plugin_name, item, overrides=True)
                for item in self._valid(wrapper, items)
            ]
            for items in lists
        ]

    def _start(self, impl: pluggy.HookImpl) -> Any:
        return impl.function(*[self._project for _ in impl.argnames])

    def _valid(self, impl: pluggy.HookImpl, items: Sequence[object]) -> Iterator[object]:
        for item in items:
            if fault := item_fault(item, self._expected):
                self._fault(impl, f"returned {fault}")
            else:
                yield item

    def _fault(self, impl: pluggy.HookImpl, fault: str) -> None:
        self._blame(impl.plugin_name, f"{self._hook.name} {fault}")


def _finish(wrapper: pluggy.HookImpl, generator: Generator[Any, Any, Any], lists: object) -> Any:
    """Resumes a wrapper with the other plugins' lists, and returns what it makes of them."""
    outcome = pluggy.Result.from_call(lambda: lists)
    try:
        generator.send(outcome if wrapper.hookwrapper else lists)
    except StopIteration as end:
        return outcome.get_result() if wrapper.hookwrapper else end.value
    generator.close()
    raise RuntimeError("a wrapper may yield only once")


def _is_wrapper(impl: pluggy.HookImpl) -> bool:
    return impl.wrapper or impl.hookwrapper


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)
