"""What the private cache holds, and that seeding it is safe whatever a command left there."""

import os
import shutil
from pathlib import Path

import pytest

from oceancode.workspace.sandbox.caches import use_private_caches

CRATES = "registry/cache/main-1"
LOCKED = '[[package]]\nname = "{}"\nversion = "1.0.0"\nsource = "registry+https://a.test"\n'


def save(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "data/cache"


@pytest.fixture
def root(tmp_path, home):
    """A project that needs one of the user's two crates."""
    save(home / ".npmrc", "registry=https://own.test/\n")
    save(home / ".cargo/registry/index/main-1/config.json", "{}")
    for name in ("needed", "other"):
        save(home / f".cargo/{CRATES}/{name}-1.0.0.crate", name)
    save(tmp_path / "project/app/Cargo.lock", LOCKED.format("needed"))
    return tmp_path / "project"


@pytest.fixture
def use(home, cache, root):
    def use(*, read_only=False, at=root, **variables):
        env = {"HOME": str(home), **variables}
        use_private_caches(env, cache, at, read_only=read_only)
        return env

    return use


def crates(env):
    return sorted(path.read_text() for path in Path(env["CARGO_HOME"], CRATES).iterdir())


def npmrc(env):
    return Path(env["npm_config_userconfig"]).read_text()


def test_npm_gets_the_users_settings_without_credentials(use, home):
    kept = ["save-exact=true", "init-author-name=Me", "//own.test/:_authToken=${NPM_TOKEN}"]
    dropped = [
        "//own.test/:_authToken=hush",
        "  //own.test/:_password = hush",
        "; //own.test/:_authToken=hush",
        "_auth=hush",
        'key="hush"',
        "key[]=hush",
        "pro_license_key=hush",
        "https-proxy=http://proxy.test",
    ]
    save(home / ".npmrc", "\n".join(["registry=https://me:hu/sh@own.test/@a/", *kept, *dropped]))
    assert npmrc(use()).splitlines() == ["registry=https://own.test/@a/", *kept]


def test_changes_outside_are_picked_up(use, home, root):
    assert crates(use()) == ["needed"]
    save(home / "new", "fund=false\n")
    (home / "new").replace(home / ".npmrc")
    assert npmrc(use()) == "fund=false\n"
    save(root / "Cargo.lock", LOCKED.format("other"))
    assert crates(use()) == ["needed", "other"]
    shutil.rmtree(home / ".cargo" / CRATES)
    assert crates(use()) == []


def test_what_the_user_installed_is_found_and_more_can_be_added(use, home):
    save(home / "browsers/chromium-1/chrome", "browser")
    save(home / ".cache/huggingface/hub/models--a/refs/main", "model")
    save(home / ".cache/huggingface/token", "hush")
    env = use(PLAYWRIGHT_BROWSERS_PATH=str(home / "browsers"))
    browsers = Path(env["PLAYWRIGHT_BROWSERS_PATH"])
    assert (browsers / "chromium-1/chrome").read_text() == "browser"
    assert not browsers.resolve().is_relative_to(home)
    assert Path(env["HF_HUB_CACHE"], "models--a/refs/main").read_text() == "model"
    assert not Path(env["HF_HOME"], "token").exists()


def test_the_users_pythons_and_go_toolchains_stay_in_use(use, home):
    save(home / ".local/share/uv/python/cpython-3.13/bin/python")
    save(home / "go/pkg/mod/golang.org/toolchain@v0.0.1-go1.99.0.linux-amd64/bin/go")
    env = use(PATH="/bin")
    assert "UV_PYTHON_INSTALL_DIR" not in env
    assert shutil.which("go1.99.0", os.F_OK, env["PATH"])


@pytest.mark.parametrize("at_home", [False, True])
def test_cargo_reads_the_users_settings_once_and_not_the_token(use, home, root, at_home):
    save(home / ".cargo/config.toml")
    save(home / ".cargo/credentials.toml")
    private = Path(use(at=home / "project" if at_home else root)["CARGO_HOME"])
    assert (private / "config.toml").exists() != at_home
    assert not (private / "credentials.toml").exists()


@pytest.mark.parametrize("damage", ["gone", "link", "file", "folder"])
@pytest.mark.parametrize("place", ["", "npmrc", "cargo", "cargo/registry", f"cargo/{CRATES}"])
def test_damage_is_mended_and_no_link_is_followed(use, cache, tmp_path, place, damage):
    use()
    beside = tmp_path / "beside"
    save(beside / "file", "mine")
    path = cache / place
    target = beside if path.is_dir() else beside / "file"
    path.rename(tmp_path / "moved")
    if damage == "link":
        path.symlink_to(target)
    elif damage != "gone":
        save(path if damage == "file" else path / "junk.d/junk")
    env = use()
    assert npmrc(env) == "registry=https://own.test/\n"
    assert Path(env["CARGO_HOME"], CRATES, "needed-1.0.0.crate").read_text() == "needed"
    assert {path.name: path.read_text() for path in beside.iterdir()} == {"file": "mine"}


def test_odd_lock_files_neither_block_nor_lead_out(use, home, root, cache):
    save(home / "go/pkg/mod/cache/download/a.test/x")
    save(root / "go.sum", "a.test/../../../../../../../out v1.0.0 h1:\n" + "a" * 5000 + " v1 h1:\n")
    os.mkfifo(root / "Cargo.lock")
    assert crates(use()) == ["needed"]
    assert list(cache.parent.iterdir()) == [cache]


def test_a_cache_that_cannot_be_made_does_not_raise(use, cache):
    save(cache.parent)
    assert use()["UV_CACHE_DIR"].startswith(str(cache))


def test_only_a_read_only_agent_builds_outside_the_project(use, cache, root):
    (root / "pytest.ini").write_text("[pytest]\ncache_dir = .kept\n")
    env = use(read_only=True, PYTEST_ADDOPTS="-q")
    assert env["PYTEST_ADDOPTS"].startswith("-q -o ")
    assert env["CARGO_TARGET_DIR"].startswith(str(cache))
    assert not {"CARGO_TARGET_DIR", "PYTEST_ADDOPTS", "UV_NO_SYNC"} & use().keys()
