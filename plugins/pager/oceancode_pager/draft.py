"""A draft shows each long paste and each image as a short token, such as `[Image #1]`."""

import re
import shlex
import weakref
from base64 import b64decode
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from urllib.parse import unquote

from oceancode import printable, temporary_folder
from oceancode_pager.drawing import figures

TOKEN = re.compile(r"\[(?:Pasted|Image) #\d+[^\]\n]*\]")
StoredImage = Mapping[str, object]
"""An image from the log has its `media_type`, and its `data` in base64."""
_IMAGE_TOKEN = re.compile(r"\[Image #\d+\]")
_MAX_LINES, _MAX_CHARACTERS = 12, 2000
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_MENTION = re.compile(r"""(?<![^\s(\[])(?:@"[^"\n]+"|'/[^'\n]+'|[@/~](?:\\ |\S)+)""")


def is_shell(draft: str) -> bool:
    """Return whether the draft is a shell command, which starts with `!`.

    Pastes are not expanded, so a `!` inside a long one runs nothing. `![` starts a Markdown image.
    """
    return draft.startswith("!") and not draft.startswith("![")


class Attachments:
    def __init__(self, cwd: Path) -> None:
        self.cwd = cwd
        self._numbers = count(1)
        self._texts: dict[str, str] = {}
        self._images: dict[str, Path] = {}
        self._scratch: Path | None = None

    def pasted(self, text: str) -> str:
        """Return the text or the tokens that stand for this paste in the draft."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if images := self._images_named_by(text):
            return "".join(map(self.image, images))
        return self.shortened(text)

    def shortened(self, text: str) -> str:
        lines = text.removesuffix("\n").count("\n") + 1
        if lines <= _MAX_LINES and len(text) <= _MAX_CHARACTERS:
            return printable(text)
        size = figures.count(lines, "line") if lines > 1 else figures.count(len(text), "character")
        token = f"[Pasted #{next(self._numbers)}: {size}]"
        self._texts[token] = text
        return token

    def image(self, path: Path) -> str:
        token = f"[Image #{next(self._numbers)}]"
        self._images[token] = path
        return f"{token} "

    def saved(self, image: StoredImage) -> Path:
        path = self.scratch_file(f".{str(image['media_type']).rpartition('/')[2]}")
        path.write_bytes(b64decode(str(image["data"])))
        return path

    def restored(self, text: str, images: Sequence[StoredImage]) -> str:
        """Return a draft that sends this text again, with each of the images that it had."""
        # The images came in this order: those of the tokens, and then those that the text names.
        tokens = dict(zip(dict.fromkeys(_IMAGE_TOKEN.findall(text)), images, strict=False))
        new = {token: self.image(self.saved(each)).strip() for token, each in tokens.items()}
        draft = self.shortened(_IMAGE_TOKEN.sub(lambda old: new.get(old[0], old[0]), text))
        others = images[len(tokens) :]
        if len(self._images_mentioned_in(draft)) >= len(others):
            others = []
        added = [self.image(self.saved(each)).strip() for each in others]
        return " ".join([draft, *added])

    def expanded(self, draft: str) -> str:
        return TOKEN.sub(lambda token: self._texts.get(token[0], token[0]), draft)

    def images(self, draft: str) -> list[str]:
        """Return the images that were pasted, or that the draft names by `@` or by a full path."""
        # A long text that came back, as from the editor, has its images' tokens inside its own.
        tokens = _IMAGE_TOKEN.findall(self.expanded(draft))
        pasted = [self._images[token] for token in tokens if token in self._images]
        return list(dict.fromkeys(map(str, [*pasted, *self._images_mentioned_in(draft)])))

    def forget_pastes(self) -> None:
        self._texts.clear()

    def scratch_file(self, suffix: str) -> Path:
        """Return a new path in a private folder that is deleted when the pager exits."""
        if not self._scratch:
            afterwards = ExitStack()
            weakref.finalize(self, afterwards.close)
            self._scratch = afterwards.enter_context(temporary_folder())
        return self._scratch / f"{token_hex(4)}{suffix}"

    def _images_mentioned_in(self, draft: str) -> list[Path]:
        names = (each.removeprefix("@").rstrip(".,;:!?)]") for each in _MENTION.findall(draft))
        return list(dict.fromkeys(path for name in names for path in self._images_named_by(name)))

    def _images_named_by(self, text: str) -> list[Path]:
        """Return the images whose paths make up the whole text, however a terminal quoted them."""
        if len(text) > _MAX_CHARACTERS:
            return []
        for split in (lambda whole: [whole.strip()], shlex.split):
            with suppress(ValueError, OSError, RuntimeError):
                names = (unquote(n[7:]) if n.startswith("file://") else n for n in split(text))
                paths = [self.cwd / Path(name).expanduser() for name in names]
                if all(p.suffix.lower() in _IMAGE_SUFFIXES and p.is_file() for p in paths):
                    return paths
        return []
