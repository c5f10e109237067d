"""Writes a new plugin's package from the templates in `templates/`."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

from oceancode import API_VERSION, CannotRun

KINDS = ("mode", "provider", "check", "picker", "dock", "tool")
_TEMPLATES = Path(__file__).with_name("templates")
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_LONGEST_NAME = 40


@dataclass
class Scaffold:
    kind: str
    name: str

    def __post_init__(self) -> None:
        if (self.kind, self.name) == ("mode", "default"):
            raise CannotRun('"default" is reserved and cannot name a mode; choose another name')
        if len(self.name) > _LONGEST_NAME or not _NAME.fullmatch(self.name):
            tidied = "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))
            fits = len(tidied) <= _LONGEST_NAME and _NAME.fullmatch(tidied)
            raise CannotRun(
                f'"{self.name[:80]}" cannot name a plugin. Use up to {_LONGEST_NAME} lower-case '
                "letters, digits and single hyphens, starting with a letter, "
                f"like {tidied if fits else f'my-{self.kind}'}"
            )

    @property
    def plugin(self) -> str:
        return f"{self.kind}-{self.name}"

    @property
    def distribution(self) -> str:
        return f"oceancode-{self.plugin}"

    @property
    def provides(self) -> tuple[str, str]:
        """The kind and id of what the new plugin provides, as `list_plugins` would give them."""
        return f"{self.kind}s", self.name.replace("-", "_") if self.kind == "tool" else self.name

    def write(self, folder: Path) -> list[str]:
        """Writes every file or none into a new folder, and returns their paths within it."""
        files = dict(sorted(self._files()))
        try:
            folder.mkdir()
        except FileExistsError:
            raise CannotRun(f"{folder} already exists; move it, or choose another name") from None
        except OSError as error:
            raise CannotRun(f"cannot make {folder}: {error.strerror}") from None
        try:
            for path, text in files.items():
                (folder / path).parent.mkdir(exist_ok=True)
                (folder / path).write_text(text, encoding="utf-8")
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise CannotRun(f"cannot write to {folder}: {error.strerror}") from None
        return list(files)

    def _files(self) -> Iterator[tuple[str, str]]:
        snake, package = (each.replace("-", "_") for each in (self.name, self.distribution))
        words = {
            "kind": self.kind,
            "name": self.name,
            "snake": snake,
            "NAME": snake.upper(),
            "plugin": self.plugin,
            "distribution": self.distribution,
            "package": package,
            "api": str(API_VERSION),
        }

        def filled(template: str) -> str:
            text = (_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")
            return Template(text).substitute(words)

        yield ".gitignore", filled("gitignore")
        yield "pyproject.toml", filled("pyproject.toml")
        yield "README.md", filled(f"{self.kind}/README.md") + filled("README.md")
        yield f"{package}/__init__.py", filled(f"{self.kind}/hooks.py")
        yield f"{package}/py.typed", ""
        yield f"tests/test_{self.kind}_{snake}.py", filled(f"{self.kind}/test.py")
        if self.kind == "mode":
            yield f"{package}/{self.name}.jsonc", filled("mode/diagram.jsonc")
        else:
            yield f"{package}/{self.kind}.py", filled(f"{self.kind}/{self.kind}.py")
