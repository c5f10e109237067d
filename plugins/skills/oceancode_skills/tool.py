"""The `skill` tool. A request carries only names and descriptions; the rest is read on demand."""

import os
from functools import partial
from itertools import islice
from pathlib import Path

from oceancode import (
    CannotRun,
    Document,
    InstructionContext,
    Json,
    SessionContext,
    Tool,
    ToolContext,
    ToolError,
    ToolOutput,
    ToolSource,
    ToolSpec,
    read_text,
)
from oceancode_skills import arguments as placeholders
from oceancode_skills import front_matter, library
from oceancode_skills.folders import CLAUDE, OURS
from oceancode_skills.library import Entry

_MOST_SKILLS = 300
_LONGEST_DESCRIPTION = 1024
_LISTING = 24_000
"""The most characters for all descriptions together. Each is cut to the same length to fit."""
_MOST_FILES = 50
_USERS_ONLY = "disable-model-invocation"
_NO = ("false", "no", "off", "0", "null", "~")


class Source(ToolSource):
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx

    async def tools(self) -> list[ToolSpec]:
        skills, descriptions = library.skills(self._ctx.project), {}
        takes_arguments = False
        if len(skills) > _MOST_SKILLS:
            self._ctx.warn(
                f"of {len(skills)} skills, the model is shown the first {_MOST_SKILLS}; "
                "leave some out with skills.disabled"
            )
        for name, skill in islice(skills.items(), _MOST_SKILLS):
            try:
                document = skill.read()
            except CannotRun as error:
                self._ctx.warn(f"the skill {name} is left out: {error}")
                continue
            if _is_unclear(document, _USERS_ONLY):
                self._ctx.warn(
                    f"{skill.path}: the model is not shown this skill; write {_USERS_ONLY}: true "
                    "or false between two lines of ---, and indent neither it nor the next key"
                )
            elif not document.flag(_USERS_ONLY, default=False):
                about = f"{document.description} {document.get('when-to-use')}".strip()
                descriptions[name] = about[:_LONGEST_DESCRIPTION]
                has_some = "$ARGUMENTS" in document.body or "arguments" in document.entries
                has_some |= "argument-hint" in document.entries
                takes_arguments |= has_some and skill.folder.agent == CLAUDE
        if not descriptions:
            return []
        fits = sum(map(len, descriptions.values())) <= _LISTING
        room = None if fits else _LISTING // len(descriptions)
        listing = "\n".join(f"- {name}: {text[:room]}" for name, text in descriptions.items())
        preface = Path(__file__).with_name("skill.md").read_text(encoding="utf-8")
        text = {"type": "string"}
        names = ["name", "file", *["arguments"] * takes_arguments]
        schema = {"type": "object", "properties": dict.fromkeys(names, text), "required": ["name"]}
        offered = {name: skills[name] for name in descriptions}
        target = partial(Skill, self._ctx, offered)
        return [ToolSpec("skill", target, preface + listing, schema, parallel=True)]

    async def close(self) -> None:
        """Nothing is held open."""


class Skill(Tool):
    def __init__(self, session: SessionContext, skills: dict[str, Entry]) -> None:
        self._session, self._skills = session, skills

    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        skill = self._skills.get(arguments["name"].strip().lstrip("/").lower())
        if skill is None:
            raise ToolError(f"There is no such skill. Known: {', '.join(self._skills)}")
        folder, file = Path(os.path.realpath(skill.path.parent)), arguments.get("file")
        path = ctx.resolve(str(folder / file if file else skill.path))
        if file and not (path.is_relative_to(folder) and skill.folder.may_read(path)):
            raise ToolError(f"{file} is not in the skill's folder, {folder}")
        if path.is_relative_to(ctx.project.root) or (
            file and self._is_private(skill, path, folder)
        ):
            await ctx.permit("read", str(path))
        try:
            if file:  # A skill's notes must not crowd out the skill itself.
                return ToolOutput(read_text(path), keep="report")
            text = self._load(skill, arguments.get("arguments", ""), ctx.effort)
            return ToolOutput(text, keep="instructions")
        except CannotRun as error:
            raise ToolError(str(error)) from None

    def _is_private(self, skill: Entry, path: Path, folder: Path) -> bool:
        """The user's skills are there to be read, but not a `.env`, or a file that a rule keeps."""
        if path.suffix == ".env" or any(part[0] == "." for part in path.relative_to(folder).parts):
            return True
        rules = InstructionContext.of(self._session.project, self._session.warn)
        # In our own folder, every script counts as guarded because of the settings beside it.
        return rules.is_denied(path) if skill.folder.agent == OURS else rules.is_guarded(path)

    def _load(self, skill: Entry, arguments: str, effort: str | None) -> str:
        session, document = self._session, skill.read()
        if warning := front_matter.warning(skill, document):
            session.warn(warning)
        body = placeholders.with_variables(document.body, skill, session.session_id, effort)
        if arguments or skill.folder.agent == CLAUDE:
            body = placeholders.fill(body, arguments, skill, document)
        return instructions(skill, body + placeholders.note_on_commands(document.body))


def _is_unclear(document: Document, switch: str) -> bool:
    is_clear = document.flag(switch, default=True) or document.get(switch).lower() in _NO
    return document.has_mislaid(switch) or not is_clear


def instructions(skill: Entry, body: str) -> str:
    folder = skill.path.parent
    paths = (here / name for here, _, names in library.walk(folder) for name in names)
    others = (path for path in paths if path != skill.path and skill.folder.may_read(path))
    files = [str(path.relative_to(folder)) for path in islice(others, _MOST_FILES)]
    listed = f" Its other files: {', '.join(files)}." if files else ""
    return f"The skill {skill.name}. Its paths are relative to {folder}.{listed}\n\n{body}"
