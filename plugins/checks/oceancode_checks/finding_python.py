"""Finds how a Python project's tests are run, and by which interpreter."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from oceancode_checks.finding_files import ProjectFiles, program, text_of

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_SETTINGS = ("pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_PYTEST_STYLE = re.compile(r"(?m)^(?:(?:async )?def test|(?:import|from) pytest|class Test\w*:)")
_FILES_READ = 100


def python_tests(files: ProjectFiles) -> str | None:
    """None means that there are no tests, and an empty text that nothing here can run them."""
    named = files.like(r"test[^/]*\.py|[^/]*_test\.py")
    texts = {path: files.text(path) for path in named[:_FILES_READ]}
    pytest_style = any(map(_PYTEST_STYLE.search, texts.values()))
    cases = [path for path, text in texts.items() if re.search(r"(?m)^[ \t]+.*def test", text)]
    settings = files.text(*_SETTINGS)
    if not (pytest_style or cases or "python_files" in settings):
        return None
    is_chosen = (
        files.has("pytest.ini", "pytest.toml")
        or files.like(r"conftest\.py")
        or "pytest" in settings + files.text(*files.like(r"[^/]*requirements[^/]*\.txt")[:10])
    )
    # unittest would pass over tests in pytest's style, and report success.
    plain = "" if pytest_style else _unittest(files, cases)
    return (_pytest(files, settings) or plain) if is_chosen or not plain else plain


def _pytest(files: ProjectFiles, settings: str) -> str:
    sets_path = re.search(r"(?m)^[ \t]*pythonpath[ \t]*=", settings)
    for name, python in _interpreters(files):
        sites = _site_folders(python, files.root)
        if any(os.path.isdir(site / "pytest") for site in sites):  # noqa: PTH112 (no raise)
            needs_src = not sets_path and _src_is_out_of_reach(files, sites)
            return f"{name} -m pytest" + " -o pythonpath=src" * needs_src
    script = program("pytest")
    if script and not _pyenv_root(script):  # pyenv's shim is there if any version has pytest.
        # Unlike `python -m pytest`, the script leaves the project's top off `sys.path`.
        top = "src" if _src_is_out_of_reach(files, []) else "."
        return "pytest" if sets_path else f"pytest -o pythonpath={top}"
    for lock, tool in _LOCKS.items():
        if program(tool) and "pytest" in files.text(lock, "pyproject.toml") and files.has(lock):
            return f"{tool} run python -m pytest"
    return ""


def _unittest(files: ProjectFiles, cases: list[str]) -> str:
    """Return a command only if its discovery would find every one of these files."""
    if not (cases and (found := next(_interpreters(files), None))):
        return ""
    name, python = found
    if "django" in files.text("manage.py").lower():
        return f"{name} manage.py test"
    paths = [PurePosixPath(each) for each in cases]
    if not all(path.name.startswith("test") for path in paths):
        return ""
    if _src_is_out_of_reach(files, _site_folders(python, files.root)):
        name = f"PYTHONPATH=src {name}"
    for start in (".", os.path.commonpath([path.parent for path in paths]) or "."):
        below = {each for path in paths for each in path.relative_to(start).parents[:-1]}
        if all(files.has(f"{start}/{folder}/__init__.py") for folder in below):
            return f"{name} -m unittest" + f" discover -s {shlex.quote(start)}" * (start != ".")
    return ""


def _interpreters(files: ProjectFiles) -> Iterator[tuple[str, Path]]:
    """Yield each as a command names it, and as a path. The project's own come first."""
    for name in (".venv/bin/python", "venv/bin/python", "env/bin/python", "python", "python3"):
        if python := program(files.root / name if "/" in name else name):
            yield name, python


def _site_folders(python: Path, root: Path) -> list[Path]:
    """Work out where an interpreter imports packages from, without starting it."""
    if pyenv := _pyenv_root(python):
        chosen = os.environ.get("PYENV_VERSION") or text_of(root / ".python-version")
        version = re.split(r"[\s:]", (chosen or text_of(pyenv / "version")).strip())[0]
        installed = sorted((pyenv / "versions").glob("*"))
        fits = [each for each in installed if f"{each.name}.".startswith(f"{version}.")]
        if not fits:
            return []
        python = fits[-1] / "bin" / "python"
    real = Path(os.path.realpath(python))
    name = real.name if re.fullmatch(r"python3\.\d+t?", real.name) else "python3*"
    prefixes = [real.parent.parent, real.parent.parent / "local", Path("~/.local").expanduser()]
    own: list[Path] = []
    if config := text_of(python.parent.parent / "pyvenv.cfg"):
        own = list(python.parent.parent.glob("lib/*/site-packages"))
        if not re.search(r"(?i)system-site-packages *= *true", config):
            return own
    patterns = (f"lib/{name}/*-packages", "lib/python3/dist-packages")
    return own + [site for each in prefixes for pattern in patterns for site in each.glob(pattern)]


def _pyenv_root(script: Path) -> Path | None:
    root = script.parent.parent
    return root if script.parent.name == "shims" and (root / "versions").is_dir() else None


def _src_is_out_of_reach(files: ProjectFiles, sites: list[Path]) -> bool:
    """Whether the code is under `src`, and no editable install leads there."""
    if files.has("src/__init__.py") or not files.like(r"^src/(?:[^/]+/)?[^/]+\.py"):
        return False
    links = (
        each for site in sites for kind in ("*.pth", "__editable__*") for each in site.glob(kind)
    )
    return not any(str(files.root / "src") in text_of(each) for each in links)
