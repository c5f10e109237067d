"""The command `oceancode doctor`. It checks this machine and project."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from oceancode.cli import completers
from oceancode.cli.findings import Finding, print_finding
from oceancode.cli.models import named_model
from oceancode.cli.shared import project_root
from oceancode.diagram.catalog import ModeCatalog
from oceancode.engine.services.command_access import unfit
from oceancode.errors import CannotRun
from oceancode.host.setup import Setup, load_setup
from oceancode.host.setup_reading import read_the_rest
from oceancode.model.catalog import ModelCatalog
from oceancode.paths import SETTINGS_FILE, data_dir, private_dir
from oceancode.plugin.registry import Registry
from oceancode.settings.load import user_settings_path
from oceancode.settings.project import Project
from oceancode.settings.trust import Withheld
from oceancode.text import count
from oceancode.version import __version__
from oceancode.workspace.local import ripgrep
from oceancode.workspace.local.git import is_git_project
from oceancode.workspace.sandbox.support import support


@click.command()
@click.option(
    "--try",
    "tries",
    is_flag=True,
    help="Have each provider that is set up make one tool call, which you pay for.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="PROVIDER/ID",
    shell_complete=completers.model_names,
    help="With --try, try this model instead. May be repeated.",
)
def doctor(tries: bool, models: tuple[str, ...]) -> int:
    """Check settings, keys, sandbox, tools and plugins.

    Without --try nothing is sent anywhere, so a key is found but not tried. Exits with 2 if a run
    could not start, or if a model that was tried failed.
    """
    if models and not tries:
        raise CannotRun("--model names a model to try; add --try")
    root = project_root()
    click.echo(f"oceancode {__version__} · Python {platform.python_version()} · {sys.platform}\n")
    try:
        setup = load_setup()
        levels = _show("Settings", _settings(setup))
    except CannotRun as error:
        levels = [print_finding("Settings", Finding("problem", error.detail))]
        print_finding("", Finding("warning", "until that is fixed, the rest assumes the defaults"))
        setup = _default_setup(root)
        if tries:  # The broken file may say where a key is to go.
            levels += [print_finding("", Finding("warning", "no model is tried until then"))]
            tries = False
    for heading, examine in _EXAMINATIONS.items():
        levels += _show(heading, examine(setup))
    if tries:
        from oceancode.cli.doctor_try import show_trials

        levels += show_trials(setup, models)
    faults = [count(n, level) for level in ("problem", "warning") if (n := levels.count(level))]
    click.echo(f"\n{' and '.join(faults) or 'All is well'}.")
    return 2 if "problem" in levels else 0


def _show(heading: str, examination: Iterator[Finding]) -> list[str]:
    findings: list[Finding] = []
    try:
        findings.extend(examination)
    except CannotRun as error:
        findings.append(Finding("problem", error.detail))
    return [print_finding("" if n else heading, finding) for n, finding in enumerate(findings)]


def _default_setup(root: Path) -> Setup:
    registry = Registry()
    registry.load_installed()
    return Setup(registry, Project(root, root), Withheld(), set())


def _settings(setup: Setup) -> Iterator[Finding]:
    paths = dict.fromkeys([user_settings_path(), setup.project.root / SETTINGS_FILE])
    files = [str(path) for path in paths if path.exists()]
    yield Finding("fine", "\n".join(files) or f"the defaults; yours go in {user_settings_path()}")
    of_plugins = tuple(f"plugin {name}: " for name in setup.registry.plugins)
    for warning in setup.registry.warnings:
        if not warning.startswith(of_plugins):
            yield Finding("warning", warning)


def _other_files(setup: Setup) -> Iterator[Finding]:
    project, earlier = setup.project, len(setup.registry.warnings)
    read_the_rest(setup.registry, project)
    said: dict[Path, list[str]] = {}
    for file in project._all_setup_files:
        unused = [f"not used: {', '.join(file.passed_over)}"] if file.passed_over else []
        said.setdefault(file.path, []).extend([*file.taken, *unused])
    for path, words in filter(lambda each: each[1], said.items()):
        shown = path.relative_to(project.root) if path.is_relative_to(project.root) else path
        yield Finding("fine", f"{shown}: {'; '.join(words)}")
    if not project.settings.other_agents:
        yield Finding("fine", "other_agents is off, so their files are not read")
    yield from (Finding("warning", warning) for warning in setup.registry.warnings[earlier:])


def _keys(setup: Setup) -> Iterator[Finding]:
    providers = ModelCatalog(setup.registry.providers, setup.project).specs.values()
    names = [name for spec in providers for name in spec.key_variables]
    names += [name for spec in setup.registry.pickers.values() for name in spec.key_variables]
    names += [spec.url_variable for spec in providers if spec.url_variable]
    found = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    yield Finding("fine", f"set: {', '.join(found)}" if found else "none is set")
    for name, value in found.items():
        if not (value.isascii() and value.isprintable()) or any(c in value for c in " \"'"):
            yield Finding("warning", f"{name} holds a space, quote or odd character; set it again")


def _model(setup: Setup) -> Iterator[Finding]:
    settings, models = setup.project.settings, ModelCatalog(setup.registry.providers, setup.project)
    named = named_model(setup)
    name, note = (named, "") if named else models.default()
    models.endpoint(name)
    if note:
        yield Finding("warning", f"{note.strip()}\nFor a stronger one, see `oceancode models`.")
    elif settings.bounds.max_cost is not None and not models.info(name).price:
        remedy = f'give models."{name}".price in {SETTINGS_FILE}'
        yield Finding("problem", f"bounds.max_cost needs the price of {name}; {remedy}")
    else:
        yield Finding("fine", name)
    for role, own in settings.roles.items():
        try:
            models.endpoint(own.model or name)
        except CannotRun as error:
            yield Finding("warning", f"roles.{role}.model: {error.detail}")


def _modes(setup: Setup) -> Iterator[Finding]:
    settings, catalog = setup.project.settings, ModeCatalog(setup.registry, setup.project)
    earlier = len(setup.registry.warnings)
    entries = catalog.entries()
    yield Finding("fine", ", ".join(entry.id for entry in entries if entry.diagram) or "none")
    yield from (Finding("warning", entry.error) for entry in entries if entry.error)
    yield from (Finding("warning", warning) for warning in setup.registry.warnings[earlier:])
    for default in (settings.mode, *(agent.mode for agent in settings.agents.values())):
        catalog.get(default or settings.mode)


def _sandbox(setup: Setup) -> Iterator[Finding]:
    found = support()
    if obstacle := unfit(setup.project) or found.lack:
        yield Finding("warning", f"commands ask, because {obstacle}")
    elif setup.project.settings.access == "ask":
        yield Finding("fine", f"{found.mechanism} works, but commands ask, as `access` says")
    else:
        yield Finding("fine", f"{found.mechanism} confines commands, so they run unasked")
    if found.mechanism == "rules":
        yield Finding("warning", "read-only agents may run only commands that are known to read")


def _ripgrep(_setup: Setup) -> Iterator[Finding]:
    if version := _version(ripgrep.find() or "rg"):
        yield Finding("fine", version)
    else:
        remedy = "Run `apt install ripgrep` or `brew install ripgrep`."
        yield Finding("warning", f"not found, so the search tools fail.\n{remedy}")


def _git(setup: Setup) -> Iterator[Finding]:
    if not (version := _version("git")):
        yield Finding("warning", "not found, so undo and copies are off. Install git.")
        return
    yield Finding("fine", version)
    if not is_git_project(setup.project.root):
        effect = "this folder is no repository, so modes that make copies cannot run"
        yield Finding("warning", f"{effect}.\nRun `git init`, if you want them.")


def _storage(_setup: Setup) -> Iterator[Finding]:
    try:
        with tempfile.TemporaryFile(dir=private_dir(data_dir()), buffering=0) as file:
            file.write(b"x")
    except OSError as error:
        remedy = "Make room or fix its permissions, or point XDG_DATA_HOME elsewhere."
        raise CannotRun(f"cannot write to {data_dir()}: {error.strerror}.\n{remedy}") from None
    yield Finding("fine", str(data_dir()))


def _plugins(setup: Setup) -> Iterator[Finding]:
    registry = setup.registry
    registry.find_faults(setup.project)
    plugins, front_end = registry.plugins.values(), setup.project.settings.front_end
    loaded = count(sum(not (each.disabled or each.error) for each in plugins), "plugin")
    disabled = ", ".join(each.id for each in plugins if each.disabled)
    yield Finding("fine", f"{loaded} loaded" + (f"; disabled: {disabled}" if disabled else ""))
    for each in filter(lambda each: each.error, plugins):
        told = "plugins.disabled" in str(each.error)
        remedy = "" if told else "\nUpdate or uninstall it, or list it in plugins.disabled."
        yield Finding("warning", f"{each.id}: {each.error}{remedy}")
    if front_end not in registry.front_ends:
        remedy = "Enable its plugin, or change front_end."
        yield Finding(
            "warning", f'none has the front end "{front_end}", so only -p works.\n{remedy}'
        )


def _version(program: str) -> str | None:
    # A relative entry would let a project supply the program.
    folders = filter(os.path.isabs, os.get_exec_path())
    if not (path := shutil.which(program, path=os.pathsep.join(folders))):
        return None
    try:
        said = subprocess.check_output([path, "--version"], input="", text=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return None
    return said.partition("\n")[0]


_EXAMINATIONS = {
    "Set-up": _other_files,
    "Keys": _keys,
    "Model": _model,
    "Modes": _modes,
    "Sandbox": _sandbox,
    "ripgrep": _ripgrep,
    "git": _git,
    "Storage": _storage,
    "Plugins": _plugins,
}
