"""Reads a folder of Claude Code's or Cursor's rules, and says when each applies."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from oceancode import Document, Instructions, parse_document
from oceancode_instructions.files import Files, real_path
from oceancode_instructions.globs import MOST_EXPANSIONS, Globs
from oceancode_instructions.imports import Text, with_imports
from oceancode_instructions.markdown import without_comments

MOST_RULES = 1000
_MOST_FOLDERS = 1000
_LONGEST_LIST = 8000
_LONGEST_DESCRIPTION = 400


class Rule:
    def __init__(
        self, files: Files, text: Text, document: Document, always: str, *, is_cursors: bool
    ) -> None:
        """`always` words when a rule without conditions applies."""
        self._files, self._text, self.path = files, text, text.path
        self.is_cursors = is_cursors
        self.name = (
            self.path.parent if self.path.stem == "RULE" else self.path.with_suffix("")
        ).name
        self.globs: Globs | None = None
        self.description = ""
        """The model is shown this, and may then read the rule."""
        self.is_always = self.is_cursors and document.flag("alwaysapply", default=False)
        self.is_always |= self.is_cursors and document.flag("always-apply", default=False)
        key = "globs" if self.is_cursors else "paths"
        patterns = [each for each in document.items(key) if each not in ("null", "~")]
        if self.is_always or not (patterns or self.is_cursors):
            self.is_always, self._when = True, always
            if "globs" in document.entries and not self.is_cursors:
                self._warn(": `globs` means nothing here, so it always applies; write `paths`")
        elif patterns:
            self.globs, self._when = self._globs(patterns), f"for {', '.join(patterns)}"
            if len(document.entries[key]) > _LONGEST_LIST:
                self._warn(f": only the first {_LONGEST_LIST:,} characters of `{key}` count")
        elif (description := document.get("description")) not in ("", "null", "~"):
            self.description = description[:_LONGEST_DESCRIPTION]
            self._when = "when the model asks for it"
        else:
            self._when = f"when a prompt says @{self.name}"

    @cached_property
    def instructions(self) -> list[Instructions]:
        """The rule and what it imports."""
        return with_imports(self._files, self._text, self._when)

    def _globs(self, patterns: list[str]) -> Globs:
        def refuse(pattern: str, fault: str) -> None:
            self._warn(f": the glob {pattern[:200]} matches nothing: {fault}")

        most = min(MOST_EXPANSIONS, self._files.globs_left)
        globs = Globs(patterns, refuse, any_depth=self.is_cursors, most=most)
        self._files.globs_left -= globs.spent
        return globs

    def _warn(self, text: str) -> None:
        self._files.notes.warn(self.path, text)


def rules_in(
    files: Files, folder: Path, top: Path | None, always: str, *, cursors: bool
) -> Iterator[Rule]:
    """`top` is the folder that the rules are about. The user's own have none."""
    endings = (".mdc", ".md") if cursors else (".md",)
    paths = list(islice(_walk(files, folder, top, endings), MOST_RULES + 1))
    if len(paths) > MOST_RULES:
        files.notes.warn(folder, f": only its first {MOST_RULES:,} rules are read")
    # Cursor's rules name files from the top, and not from where the rule lies.
    also_from = [top, files.project.root] if cursors and top else []
    for path in paths[:MOST_RULES]:
        if not cursors and files.excludes.leave_out(path, is_users=not top):
            continue
        document = parse_document(text := files.found(path, top))
        if text.lstrip().startswith("---\n") and document.body == text.strip():
            files.notes.warn(path, ": its front matter is taken as text; end it with a line `---`")
        if body := without_comments(document.body).strip():
            yield Rule(
                files, Text(path, body, not top, also_from), document, always, is_cursors=cursors
            )


def _walk(files: Files, folder: Path, top: Path | None, endings: tuple[str, ...]) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        is_file = isinstance(error, NotADirectoryError)
        cause = "it must be a folder; move the text into one" if is_file else error.strerror
        files.notes.warn(Path(error.filename), f" is left out: {cause}")

    seen: set[Path] = set()
    for name, subfolders, names in os.walk(folder, onerror=fail, followlinks=True):
        real = real_path(here := Path(name))
        if len(seen) >= _MOST_FOLDERS:
            files.notes.warn(folder, f": only its first {_MOST_FOLDERS:,} folders are read")
            return
        # A link back up would make a rule of every page in the project.
        is_loop = real in seen or (here != folder and real_path(folder).is_relative_to(real))
        if is_loop or (top and real != here and not files.may_follow(here, top)):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(set(subfolders) - {".git", "node_modules"})
        for path in (here / each for each in sorted(names) if not each.startswith(".")):
            if path.suffix.lower() in endings:
                yield path
            elif path.suffix.lower() == ".mdc":
                files.notes.warn(path, " is left out: a rule's name must end in .md here")
