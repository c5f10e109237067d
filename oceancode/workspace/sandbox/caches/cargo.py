"""Makes a private home for cargo, with the user's settings and the crates the project needs."""

import re
from collections import defaultdict
from pathlib import Path

from oceancode.workspace.sandbox.caches import lock_files
from oceancode.workspace.sandbox.caches.seeds import Seeds
from oceancode.workspace.sandbox.tool_files import Env, cargo_home, names_in

# A TOML parser would take ten times as long, and cargo writes the file in just this form.
_CRATE = re.compile(r'^name = "([\w-]+)"\nversion = "([\w.+-]+)"\nsource = "[rs]', re.MULTILINE)
_REPOSITORY = re.compile(r'^source = "git\+[^"?#]*/([\w.-]+?)(?:\.git)?/?[?#]', re.MULTILINE)


def prepare(seeds: Seeds, env: Env, root: Path) -> dict[str, str]:
    theirs = cargo_home(env)
    if theirs.is_relative_to(root):  # Commands can write there, so it is not safe to copy from.
        return {}
    # Cargo also reads `.cargo` in each folder above it, and would add up the lists of the two.
    read_anyway = theirs.name == ".cargo" and root.is_relative_to(theirs.parent)
    config = () if read_anyway else ("config", "config.toml")
    seeds.link("cargo", theirs, ("bin", "env", *config))
    seeds.watch(theirs, seeds.cache / "cargo")
    if {"registry", "git"}.intersection(names_in(theirs)):
        locked = lock_files.read_all(seeds, root, "Cargo.lock")
        if crates := _CRATE.findall(locked):
            for registry in names_in(theirs / "registry/index"):
                _link_crates(seeds, theirs, registry, crates)
        if repositories := {name.lower() for name in _REPOSITORY.findall(locked)}:
            _link_repositories(seeds, theirs, repositories)
    return {
        "CARGO_HOME": str(seeds.cache / "cargo"),
        # Cargo rebuilds a crate whose source has moved. This gives our builds other file names
        # than the user's, or each side would rebuild every dependency after the other.
        "__CARGO_DEFAULT_LIB_METADATA": "sandbox",
    }


def _link_crates(seeds: Seeds, theirs: Path, registry: str, crates: list[tuple[str, str]]) -> None:
    index, archives = f"registry/index/{registry}", f"registry/cache/{registry}"
    if "config.json" not in names_in(theirs / index):
        return
    seeds.copy(f"cargo/{index}", theirs / index, ["config.json"])
    seeds.link(f"cargo/{archives}", theirs / archives, (f"{n}-{v}.crate" for n, v in crates))
    seeds.watch(theirs / archives, seeds.cache / "cargo" / archives)
    shelves = defaultdict(list)
    for name, _ in crates:
        shelves[_shelf(name.lower())].append(name.lower())
    # Cargo updates an entry in place, which a link would not allow.
    for shelf, names in shelves.items():
        seeds.copy(f"cargo/{index}/.cache/{shelf}", theirs / index / ".cache" / shelf, names)


def _shelf(name: str) -> str:
    """Return the folder of a crate's entry in an index."""
    if len(name) > 3:
        return f"{name[:2]}/{name[2:4]}"
    return f"3/{name[0]}" if len(name) == 3 else str(len(name))


def _link_repositories(seeds: Seeds, theirs: Path, wanted: set[str]) -> None:
    seeds.watch(theirs / "git/db", seeds.cache / "cargo/git/db")
    for name in names_in(theirs / "git/db"):
        if name.rpartition("-")[0].lower() not in wanted:
            continue
        # A repository that borrows the user's objects can still fetch newer ones.
        place = f"cargo/git/db/{name}"
        seeds.folder(f"{place}/refs")
        seeds.folder(f"{place}/objects/pack")
        seeds.write(f"{place}/HEAD", "ref: refs/heads/master\n")
        seeds.write(f"{place}/config", "[core]\nrepositoryformatversion = 0\nbare = true\n")
        seeds.write(f"{place}/objects/info/alternates", f"{theirs}/git/db/{name}/objects\n")
        seeds.mirror(f"cargo/git/checkouts/{name}", theirs / "git/checkouts" / name)
