"""Makes a private GOPATH, with the modules that the project needs.

Naming the user's module cache in GOPROXY would be shorter. But `go get -u` would then take the
cached versions for the newest, and private modules, which pass no proxy, would be missing.
"""

import os
import re
from collections import defaultdict
from pathlib import Path

from oceancode.workspace.sandbox.caches import lock_files
from oceancode.workspace.sandbox.caches.seeds import Seeds
from oceancode.workspace.sandbox.tool_files import Env, go_settings, home, named, names_in

_MODULE = re.compile(r"^(\w[\w.~-]*(?:/[\w~-][\w.~-]*)*) (v[\w.+-]+)[ /]", re.MULTILINE)
_TOOLCHAIN = re.compile(r"toolchain@v0\.0\.1-(go[\w.]+)\.\w+-\w+")
_PARTS = ("info", "mod", "zip", "ziphash")
_DOWNLOADS = "go/pkg/mod/cache/download"


def prepare(seeds: Seeds, env: Env, root: Path) -> dict[str, str]:
    chosen = go_settings(env)
    first = {"GOPATH": chosen.get("GOPATH", "").partition(":")[0]}
    theirs = named(first, "GOPATH", home(env) / "go")
    modules = named(chosen, "GOMODCACHE", theirs / "pkg/mod")
    downloads = modules / "cache/download"
    seeds.link("go", theirs, ("bin", "src"))
    seeds.write("go-telemetry/mode", "off")
    seeds.watch(downloads)
    if names_in(downloads):
        _link_modules(seeds, downloads, lock_files.read_all(seeds, root, "go.sum"))
    return {
        "GOPATH": str(seeds.cache / "go"),
        "GOMODCACHE": str(seeds.cache / "go/pkg/mod"),
        # Go otherwise makes folders that `rm -r` cannot remove.
        "GOFLAGS": f"-modcacherw {chosen.get('GOFLAGS', '')}".strip(),
        # Go has no other variable for this, and each of its commands would try to write at home.
        "TEST_TELEMETRY_DIR": str(seeds.cache / "go-telemetry"),
        **_offer_toolchains(seeds, env, modules / "golang.org"),
    }


def _offer_toolchains(seeds: Seeds, env: Env, folder: Path) -> dict[str, str]:
    """Go looks for a program such as `go1.25.0` before it downloads that version."""
    found = filter(None, map(_TOOLCHAIN.fullmatch, names_in(folder)))
    programs = {name[1]: f"{folder}/{name[0]}/bin/go" for name in found}
    if not programs:
        return {}
    seeds.link_as("go-toolchains", programs)
    return {"PATH": f"{env.get('PATH', os.defpath)}:{seeds.cache}/go-toolchains"}


def _link_modules(seeds: Seeds, downloads: Path, sums: str) -> None:
    files: dict[str, list[str]] = defaultdict(list)
    for module, version in set(_MODULE.findall(sums)):
        files[_escaped(module)] += [f"{_escaped(version)}.{part}" for part in _PARTS]
    for module, names in files.items():
        seeds.link(f"{_DOWNLOADS}/{module}/@v", f"{downloads}/{module}/@v", names)
    seeds.watch(seeds.cache / _DOWNLOADS)


def _escaped(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", name)
