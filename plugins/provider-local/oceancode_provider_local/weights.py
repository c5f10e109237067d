"""This module, which runs in the child process, finds or fetches a model's GGUF file."""

import fcntl
import json
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import platformdirs
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

from oceancode import CannotRun

Progress = Callable[[str, int, int], None]

_SOURCE = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<quant>[\w.-]+))?")
_SHARD = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_USUAL_QUANTS = ("Q4_K_M", "Q4_0", "Q8_0")
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def obtain(source: str, progress: Progress) -> Path:
    """Return the GGUF file for `source`, which is a path or `OWNER/REPOSITORY[:QUANT]`."""
    try:
        path = Path(source).expanduser()
        if path.is_file() or source.lower().endswith(".gguf"):
            return _checked(path)
        if named := _SOURCE.fullmatch(source):
            return _from_hub(named["repository"], named["quant"], progress)
    except GatedRepoError:
        raise CannotRun(f"{source} is gated; accept its terms and set HF_TOKEN") from None
    except RepositoryNotFoundError:
        raise CannotRun(
            f"Hugging Face has no repository {source}; check the name, or set HF_TOKEN"
        ) from None
    except CannotRun:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise CannotRun(
            f"cannot get {source} ({cause}); check the name, the network and the free disk space"
        ) from None
    raise CannotRun(
        f'unknown local model "{source[:200]}"; use local/smollm2, local/PATH.gguf '
        "or local/OWNER/REPOSITORY[:QUANT]"
    )


def _checked(path: Path) -> Path:
    if not path.is_file():
        raise CannotRun(f"there is no file {path.absolute()}; an absolute path goes as local//PATH")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise CannotRun(f"{path} is not a GGUF file; fetch or convert the model again")
    return path


def _from_hub(repository: str, quant: str | None, progress: Progress) -> Path:
    """Once a model is here, its link in the cache is all that is looked at: no network is used."""
    folder = platformdirs.user_cache_path("oceancode") / "models"
    folder.mkdir(parents=True, exist_ok=True)
    name = "--".join(filter(None, [*repository.split("/"), quant and quant.upper()]))
    converted, link = folder / f"{name}.gguf", folder / f"{name}.link"
    with (folder / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"Waiting for another download of {repository}", 0, 0)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not link.exists():
            target = _fetch(repository, quant, converted, progress)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
    # The link is followed one step only, since a shard finds its siblings by its own name.
    return link.readlink()


def _fetch(repository: str, quant: str | None, converted: Path, progress: Progress) -> Path:
    progress(f"Downloading {repository}", 0, 0)
    listing = hub.model_info(repository)
    names = [file.rfilename for file in listing.siblings or ()]

    def download(name: str) -> Path:
        bar = _bar(f"Downloading {repository}", progress)
        return Path(hub.hf_hub_download(repository, name, revision=listing.sha, tqdm_class=bar))

    if shards := choose_gguf(names, quant, repository):
        first, *_ = map(download, shards)
        return first

    from oceancode_provider_local import convert

    tensors = [name for name in names if re.fullmatch(r"model[^/]*\.safetensors", name)]
    if not tensors or not set(_DESCRIPTIONS[:3]) <= set(names):
        raise CannotRun(f"{repository} holds no GGUF file; name a repository that does")
    folder, *_ = [download(name).parent for name in _DESCRIPTIONS if name in names]
    config, tokenizer = (json.loads((folder / name).read_bytes()) for name in _DESCRIPTIONS[:2])
    if obstacle := convert.obstacle(config, tokenizer):
        raise CannotRun(
            f"{repository} holds no GGUF file and cannot be converted here, since {obstacle}; "
            "name a GGUF build of it, usually a repository whose name ends in -GGUF"
        )
    files = [download(name) for name in tensors]
    draft = converted.with_suffix(".draft")
    try:
        convert.to_gguf(folder, files, draft, lambda *at: progress(f"Converting {repository}", *at))
        return draft.replace(converted)
    finally:
        draft.unlink(missing_ok=True)


def choose_gguf(names: Sequence[str], quant: str | None, repository: str) -> list[str]:
    """Return the shards of one build in order, or none if the repository has no GGUF files."""
    builds: dict[str, list[str]] = {}
    for name in sorted(names):
        if name.endswith(".gguf") and not re.search("mmproj|imatrix", name):
            builds.setdefault(_SHARD.sub("", name), []).append(name)
    for wanted in [quant] if quant else _USUAL_QUANTS:
        label = re.compile(rf"(^|[^a-z0-9]){re.escape(wanted)}\.gguf$", re.IGNORECASE)
        if found := sorted(filter(label.search, builds), key=len):
            return builds[found[0]]
    if not quant and len(builds) <= 1:
        return next(iter(builds.values()), [])
    if not builds:
        raise CannotRun(f"{repository} holds no GGUF file; leave out :{quant}")
    labels = sorted({re.split("[-./]", build)[-2] for build in builds})
    raise CannotRun(f"choose a build as local/{repository}:QUANT, one of {', '.join(labels)}")


def _bar(label: str, progress: Progress) -> type[tqdm]:
    class Bar(tqdm):
        """This bar counts for `progress` and draws nothing."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]
            self._shown = 0.0

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            large = (self.total or 0) > 10_000_000
            if large and (self.n >= self.total or time.monotonic() > self._shown + 0.1):
                self._shown = time.monotonic()
                progress(label, int(self.n), int(self.total))

    return Bar
