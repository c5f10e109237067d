"""Reads `claudeMdExcludes`, with which Claude Code's settings leave instruction files out."""

import os
from pathlib import Path
from typing import Any

from oceancode import Project
from oceancode_instructions.globs import Globs
from oceancode_instructions.notes import Notes

KEY = "claudeMdExcludes"


class Excludes:
    def __init__(self, project: Project, notes: Notes) -> None:
        self._project, self._notes = project, notes
        self._lists = [
            (each.path, each.is_users, self._globs(each.path, listed))
            for each in project.claude_settings()
            if (listed := each.data.get(KEY))
        ]

    def leave_out(self, path: Path, *, is_users: bool) -> bool:
        if not self._lists:
            return False
        root, main = self._project.root, self._project.main_tree
        spellings = [path, Path(os.path.realpath(path))]
        if main and path.is_relative_to(root):
            spellings.append(main / path.relative_to(root))
        for file, is_users_list, globs in self._lists:
            if not any(globs.match(each.parts[1:]) for each in spellings):
                continue
            # A repository must not take the user's own instructions away unasked.
            is_free = is_users_list or not is_users
            if is_free or self._notes.is_trusted(file, f"{KEY} for your own files", str(path)):
                self._notes.pass_over(path, f"{KEY} in {file} leaves it out")
                return True
        return False

    def _globs(self, file: Path, listed: Any) -> Globs:
        def refuse(pattern: str, fault: str) -> None:
            self._notes.warn(file, f": {pattern[:200]} in {KEY} matches nothing: {fault}")

        listed = listed if isinstance(listed, list) else [listed]
        if not all(isinstance(each, str) for each in listed):
            self._notes.warn(file, f": {KEY} must be a list of strings; the rest are ignored")
        patterns = [each for each in listed if isinstance(each, str) and each.strip("/. ")]
        home = (f"{Path.home()}{each[1:]}" if each[:2] == "~/" else each for each in patterns)
        return Globs(home, refuse)
