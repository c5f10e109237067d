"""Which hosts count as the user's package registries."""

import os

import pytest

from oceancode.workspace.sandbox.registries import registries

FILES = {
    ".config/pip/pip.conf": "[install]\nextra_index_url =\n file:///x\n https://own.test/a%20b\n",
    ".pip/pip.conf": "[global]\nindex-url: https://me:p@ss@own.test/simple\nproxy=http://no.test",
    ".config/uv/uv.toml": 'publish-url="https://no.test"\n[[index]]\nurl="https://own.test"\n',
    ".npmrc": '; registry=https://no.test\n@a:registry = "https://own.test" # https://no.test\n',
    ".config/pnpm/rc": "registry=https://${OWN_HOST}/npm\n",
    ".yarnrc": '# registry "https://no.test"\n"@a:registry" "https://own.test"\n',
    ".yarnrc.yml": "npmScopes:\n  a:\n    npmRegistryServer: 'https://own.test'\n",
    ".cargo/config.toml": '[source.mirror]\nregistry = "sparse+https://own.test/index/"\n',
    ".config/go/env": "GOPROXY=https://own.test|https://proxy.golang.org,direct\n",
}


@pytest.fixture
def usual(home, monkeypatch):
    """What is listed for a user without settings."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_", "YARN_", "CARGO_", "GO")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OWN_HOST", "own.test")
    monkeypatch.setattr("sys.platform", "linux")
    return registries()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_the_public_registries_come_with_their_download_hosts(usual):
    assert {"pypi.org", "files.pythonhosted.org", "static.crates.io"} <= set(usual)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_a_registry_in_the_users_file_comes_first(usual, home, name, encoding):
    save(home / name, FILES[name].replace("\n", "\r\n").encode(encoding))
    found = registries()
    assert found[0] == "own.test"
    assert set(found) == {"own.test", *usual}


@pytest.mark.parametrize(
    ("name", "value", "hosts"),
    [
        ("PIP_EXTRA_INDEX_URL", "https://a.test:443 http://B.test:81/x", ["a.test", "b.test:81"]),
        ("UV_INDEX", "mine=https://user:token@a.test/simple", ["a.test"]),
        ("npm_config_registry", "http://[::1]:4873", ["[::1]:4873"]),
        ("CARGO_REGISTRIES_MINE_INDEX", "sparse+https://a.test/", ["a.test"]),
        ("CARGO_REGISTRIES_MINE_INDEX", "https://github.com/me/index", []),
        ("PIP_FIND_LINKS", "https://storage.googleapis.com/wheels", []),
        ("GOPROXY", "https://a.test,https://b.test", ["a.test", "b.test"]),
        ("PIP_INDEX_URL", "https://* https://[ https://a.test:port https://", []),
    ],
)
def test_a_registry_in_a_variable(usual, monkeypatch, name, value, hosts):
    monkeypatch.setenv(name, value)
    assert registries() == [*hosts, *usual]


def test_a_project_has_no_say(usual, tmp_path, monkeypatch):
    save(tmp_path / "project/.npmrc", b"registry=https://no.test")
    save(tmp_path / "project/pip.conf", b"[global]\nindex-url=https://no.test")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    assert registries() == usual


@pytest.mark.parametrize("content", [b"\xff\xfe\0", b"\x80[\0=", b"a=" + b"[" * 5000, None])
def test_broken_files_are_passed_over(usual, home, content):
    for name in FILES:
        save(home / name, content or b"")
        if content is None:
            (home / name).unlink()
            os.mkfifo(home / name)
    assert registries() == usual
