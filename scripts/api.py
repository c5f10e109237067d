"""Writes docs/api.md from the public names and their docstrings: `python scripts/api.py`."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import groupby, pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import oceancode
from oceancode.plugin import hooks

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# Plugin API

Every public name, with its signature and docstring. [Plugins](plugins.md) shows how to use them.
`python scripts/api.py` writes this page from the program, so change it there.

Import each name from `oceancode` itself, or for the test kit from the module that its heading
names. All other modules, and the built-in plugins' packages, may change in any release. A method
shown with `async` is awaited, and is an `async def` in a class of your own. One that returns an
`AsyncIterator` is used with `async for`."""
SECTIONS = {
    "Specs": "plugin model.spec",
    "Providers": "model",
    "Checks and pickers": "workflow proof",
    "Tools": "engine.agent engine.services.toolbox engine.services.jobs",
    "Tool hooks and run hooks": "engine.services.hook_types",
    "The workspace": "workspace.workspace workspace.backend",
    "Projects and their files": "settings documents engine.services.instructions "
    "workspace.permissions",
    "Slash commands and watchers": "host.slash host.watchers engine.services.session_context",
    "Front ends": "client host.launch host.subscription host.live_sessions protocol.cards",
    "Subcommands": "cli host",
    "Helpers": "",
}
"""Each heading and its modules. A name stands under the first heading that has its module."""
TEST_KIT = ["oceancode.testing", "oceancode.testing.server", "oceancode.testing.conformance"]
FOR_THE_CORE = {
    "Attachment": "__init__",
    "CannotRun": "account",
    "CheckContext": "__init__",
    "Dialect": "refusal",
    "Driver": "__init__",
    "Job": "__init__ doubt is_given_up ports times_doubted",
    "ProviderError": "optional waited",
    "ScriptedModel": "oceancode_providers",
    "ScriptedServer": "daemon_threads handle_error request_queue_size",
    "SessionContext": "__init__",
    "Subscription": "__init__",
    "ToolContext": "__init__",
    "Workspace": "__init__",
}
"""The members of public classes that are no part of the API."""
SHAPES_NOTE = "[The protocol's page](protocol.md) describes these public types: {}."
ALIASES_NOTE = "These names only shorten the signatures above, and cannot be imported."
BASES = {"TypedDict": "It is a dict.", "NamedTuple": "It is a named tuple."}
CHECK_CONTEXT = "oceancode.workflow.check_context"
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definition(NamedTuple):
    """The statement that gives a name its meaning."""

    module: str
    name: str
    node: ast.AST
    doc: str


def page() -> str:
    sections: dict[str, list[Definition]] = {heading: [] for heading in SECTIONS}
    shapes = []
    for name, module in oceancode._MODULES.items():
        found = definition_of(f"oceancode.{module}", name)
        if module.startswith("protocol") and not isinstance(found.node, Function):
            shapes.append(f"`{name}`")
        else:
            sections[_heading_for(found.module)].append(found)
    sections["Checks and pickers"].append(definition_of(CHECK_CONTEXT, "AgentReply"))
    for module in TEST_KIT:
        names = import_module(module).__all__
        sections[f"`{module}`"] = [definition_of(module, name) for name in names]
    blocks = [INTRODUCTION, "## Hooks", _prose(hooks.__doc__).partition("\n\n")[2]]
    blocks.append(_list(_members(definition_of(hooks.__name__, "Hooks"))))
    for heading, definitions in sections.items():
        blocks += [f"## {heading}", *_section(definitions)]
    blocks += ["## Other types", SHAPES_NOTE.format(", ".join(sorted(shapes))), ALIASES_NOTE]
    blocks.append(_list(_aliases([each for section in sections.values() for each in section])))
    return "\n\n".join(filter(None, blocks)) + "\n"


def definition_of(module: str, name: str) -> Definition:
    """Finds a name in a module's source, following imports. Raises `LookupError` if it cannot."""
    if found := _definitions(module, _source(module).body).get(name):
        return found
    return definition_of(_imports(module)[name], name)


@cache
def _source(module: str) -> ast.Module:
    return ast.parse(inspect.getsource(import_module(module)))


@cache
def _imports(module: str) -> dict[str, str]:
    nodes = (node for node in ast.walk(_source(module)) if isinstance(node, ast.ImportFrom))
    ours = (node for node in nodes if node.module.startswith("oceancode"))
    return {alias.name: node.module for node in ours for alias in node.names}


def _definitions(module: str, body: list[ast.stmt]) -> dict[str, Definition]:
    found = {}
    for node, following in pairwise([*body, None]):
        match node, following:
            case (ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef(), _):
                name, doc = node.name, ast.get_docstring(node) or ""
            case (ast.AnnAssign(target=target) | ast.Assign(targets=[target]), _):
                is_said = isinstance(following, ast.Expr) and type(following.value) is ast.Constant
                name, doc = ast.unparse(target), following.value.value if is_said else ""
            case _:
                continue
        found.setdefault(name, Definition(module, name, node, doc))  # A setter adds nothing.
    return found


def _heading_for(module: str) -> str:
    for heading, modules in SECTIONS.items():
        if any(f"{module}.".startswith(f"oceancode.{each}.") for each in modules.split()):
            return heading
    return "Helpers"


def _section(definitions: list[Definition]) -> Iterator[str]:
    ordered = sorted(definitions, key=lambda each: each.name.lower())
    yield _list(each for each in ordered if not isinstance(each.node, ast.ClassDef))
    for kind in (each for each in ordered if isinstance(each.node, ast.ClassDef)):
        bases = [ast.unparse(base) for base in kind.node.bases]
        notes = [BASES[base] for base in bases if base in BASES]
        notes += [f"It extends `{base}`." for base in bases if base in _public_names()]
        yield from (f"### {kind.name}", " ".join([_prose(kind.doc), *notes]), _list(_members(kind)))


def _list(definitions: Iterable[Definition]) -> str:
    """Gives an item to each definition with a docstring, and one to each run of the others."""
    items = []
    for has_doc, run in groupby(definitions, lambda each: bool(each.doc)):
        if has_doc:
            items += [f"`{_declaration(each)}`: {' '.join(each.doc.split())}" for each in run]
        else:
            items.append(", ".join(f"`{_declaration(each)}`" for each in run))
    return "\n".join(f"- {item}" for item in items)


def _members(kind: Definition) -> Iterator[Definition]:
    hidden = FOR_THE_CORE.get(kind.name, "").split()
    members = {name: each for name, each in _all_members(kind).items() if name not in hidden}
    if "__init__" in members:
        yield members["__init__"]._replace(name=kind.name)
    for name, member in members.items():
        is_test = name.startswith("test_") and isinstance(member.node, Function)
        if not (name.startswith("_") or is_test):
            yield member


def _all_members(kind: Definition) -> dict[str, Definition]:
    members = {}
    for base in getattr(import_module(kind.module), kind.name).__bases__:
        if base.__module__.startswith("oceancode.") and base.__name__ not in _public_names():
            members |= _all_members(definition_of(base.__module__, base.__name__))
    for name, member in _definitions(kind.module, kind.node.body).items():
        members[name] = member
        if name.startswith("_") and isinstance(member.node, ast.FunctionDef):
            members |= {each.name: each for each in _attributes(member) if each.name not in members}
    return members


def _attributes(method: Definition) -> Iterator[Definition]:
    """Yields the attributes that a method sets, typed as the arguments that they keep."""
    arguments = [*method.node.args.args, *method.node.args.kwonlyargs]
    types = {each.arg: each.annotation for each in arguments}
    for targets, setting in _definitions(method.module, method.node.body).items():
        for name in re.findall(r"\bself\.([a-z]\w*)\b(?![.\[])", targets):
            hint = getattr(setting.node, "annotation", None) or types.get(name)
            yield setting._replace(name=name, node=ast.arg(name, hint))


def _aliases(definitions: list[Definition]) -> list[Definition]:
    """Returns the private aliases of types that the definitions' declarations name."""
    found, waiting = {}, list(definitions)
    while waiting:
        if isinstance((each := waiting.pop()).node, ast.ClassDef):
            waiting += _members(each)
            continue
        for name in set(re.findall(r"\b[A-Z][a-z]\w+", _declaration(each))) - _public_names():
            with suppress(LookupError):
                alias = definition_of(each.module, name)
                if name not in found and isinstance(alias.node, ast.Assign):
                    found[name] = alias
                    waiting.append(alias)
    return [found[name] for name in sorted(found)]


@cache
def _public_names() -> set[str]:
    return {name for module in ["oceancode", *TEST_KIT] for name in import_module(module).__all__}


def _declaration(definition: Definition) -> str:
    module, name, node, _ = definition
    match node:
        case ast.FunctionDef() if _is_decorated(node, "property"):
            text = f"{name}: {ast.unparse(node.returns)}"
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            text = _signature(module, name, node)
        case ast.AnnAssign(value=ast.expr() as value):
            text = f"{name}: {ast.unparse(node.annotation)}{_default(module, value)}"
        case ast.Assign(value=ast.Call()):
            text = name
        case _:
            text = ast.unparse(node)
    return re.sub(r"\bspecs\.", "", text).replace("'", '"')


def _default(module: str, value: ast.expr | None) -> str:
    """Spells a default. One that is no plain value is shown as an ellipsis."""
    match value:
        case None:
            return ""
        case ast.Call(func=ast.Name(id="field"), keywords=keywords):
            given = (each.value for each in keywords if each.arg.startswith("default"))
            return _default(module, next(given, None))
        case ast.Name(id="dict" | "list" as factory):
            return " = {}" if factory == "dict" else " = []"
        case ast.Name() | ast.Attribute():
            meant = resolve_name(f"{module}:{ast.unparse(value)}")
            return f" = {meant!r}" if isinstance(meant, int | float | str) else " = …"
        case ast.Constant() | ast.Tuple():
            return f" = {ast.unparse(value)}"
    return " = …"


def _signature(module: str, name: str, function: Function) -> str:
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    pairs = zip([*positional, *given.kwonlyargs], [*defaults, *given.kw_defaults], strict=True)
    words = [ast.unparse(each) + _default(module, value) for each, value in pairs]
    if given.vararg or given.kwonlyargs:
        words.insert(len(positional), f"*{ast.unparse(given.vararg) if given.vararg else ''}")
    if given.kwarg:
        words.append(f"**{ast.unparse(given.kwarg)}")
    call = f"{name}({', '.join(word for word in words if word not in ('self', 'cls'))})"
    returns, is_async = ast.unparse(function.returns), isinstance(function, ast.AsyncFunctionDef)
    if _is_decorated(function, "contextmanager"):
        gives = returns.partition("[")[2][:-1]
        return f"{'async ' * is_async}with {call}" + f" as {gives}" * (gives != "None")
    is_awaited = is_async and not returns.startswith(("AsyncIterator", "AsyncGenerator"))
    is_of_class = _is_decorated(function, ("classmethod", "staticmethod"))
    prefix = "@classmethod " * is_of_class + "async " * is_awaited
    return prefix + call + f" -> {returns}" * (returns != "None")


def _is_decorated(node: Function, ending: str | tuple[str, ...]) -> bool:
    return any(ast.unparse(each).endswith(ending) for each in node.decorator_list)


def _prose(doc: str) -> str:
    """Joins the lines of each paragraph and list item of a docstring."""
    return re.sub(r"(?<=\S)\n(?!\n|- ) *", " ", doc.strip())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
