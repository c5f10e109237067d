"""Reads the blocks of an editor's prompt into one text and its images."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from oceancode import temporary_folder
from oceancode_acp.endings import INVALID, failure
from oceancode_acp.markup import fenced, one_line

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


@dataclass
class Prompt:
    text: str = ""
    images: list[bytes] = field(default_factory=list)

    @contextmanager
    def image_files(self) -> Iterator[list[str]]:
        """The engine takes images by their paths, and has read them once the prompt is sent."""
        if not self.images:
            yield []
            return
        with temporary_folder() as folder:
            paths = [folder / f"image-{n}" for n in range(1, len(self.images) + 1)]
            for path, data in zip(paths, self.images, strict=True):
                path.write_bytes(data)
            yield [str(path) for path in paths]


def typed_first(blocks: Sequence[Block]) -> str:
    """Return the words with which the user began. Only these can be a slash command."""
    return blocks[0].text if blocks and isinstance(blocks[0], schema.TextContentBlock) else ""


def read_prompt(blocks: Sequence[Block], cwd: Path, *, is_command: bool) -> Prompt:
    """A command's arguments may reach a shell, so there a file is only named, and never quoted."""
    prompt, quoted, was_text = Prompt(), [], False
    for block in blocks:
        words = ""
        match block:
            case schema.TextContentBlock():
                words = block.text
            case schema.ImageContentBlock():
                prompt.images.append(_decoded(block.data))
            case schema.ResourceContentBlock():
                words = _mention(block.uri, cwd)
            case schema.EmbeddedResourceContentBlock(resource=resource):
                if isinstance(content := _content(resource), bytes):
                    prompt.images.append(content)
                elif content is None or is_command:
                    words = _mention(resource.uri, cwd)
                else:
                    words = f"`{one_line(_file(resource.uri, cwd) or resource.uri, 2000)}`"
                    quoted.append(f"The user attached {words}, which reads:\n{fenced(content)}")
            case _:
                raise failure("a prompt may hold text, images and files, but no audio", INVALID)
        is_text = isinstance(block, schema.TextContentBlock)
        if words and prompt.text and not (prompt.text[-1].isspace() or words[0].isspace()):
            prompt.text += "\n" if is_text and was_text else " "
        prompt.text, was_text = prompt.text + words, is_text
    prompt.text = "\n\n".join([prompt.text, *quoted]).strip()
    if not (prompt.text or prompt.images):
        raise failure("the prompt is empty; say what to do", INVALID)
    return prompt


def _content(
    resource: schema.TextResourceContents | schema.BlobResourceContents,
) -> str | bytes | None:
    """Return a text, an image's bytes, or None for what a model cannot read."""
    if isinstance(resource, schema.TextResourceContents):
        return resource.text
    data = _decoded(resource.blob)
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    return data if (resource.mime_type or "").startswith("image/") else None


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise failure("an attachment's data is not base64", INVALID) from None


def _mention(uri: str, cwd: Path) -> str:
    """The engine attaches a file that is named with `@`, as far as the rules let it be read."""
    if not (file := _file(uri, cwd)):
        return uri
    if re.search(r'["\n]', file):
        return file
    return f"@{file}" if re.fullmatch(r"[\w./:-]+", file) else f'@"{file}"'


def _file(uri: str, cwd: Path) -> str | None:
    """Return the path in a `file:` address, with its lines as in `calc.py:10-20`."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    if parts.scheme != "file" or parts.netloc not in ("", "localhost") or not parts.path:
        return None
    path = Path(unquote(parts.path))
    name = str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)
    name = f"./{name}" if name.startswith("~") else name
    lines = re.fullmatch(r"L(\d+)(?:[:-]L?(\d+))?", parts.fragment)
    return f"{name}:{lines[1]}-{lines[2] or lines[1]}" if lines else name
