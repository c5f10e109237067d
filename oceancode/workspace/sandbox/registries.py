"""Lists the hosts that the user's package managers download from."""

import configparser
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from oceancode.workspace.sandbox import tool_files
from oceancode.workspace.sandbox.tool_files import Env, home, named, read, xdg_config

_PUBLIC = (
    "pypi.org",
    "files.pythonhosted.org",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "index.crates.io",
    "static.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "rubygems.org",
    "index.rubygems.org",
)
# A registry may be kept on one of these, but so may anything else, by anyone.
_GENERAL = re.compile(
    r"(.+\.)?(github\.com|githubusercontent\.com|gitlab\.com|bitbucket\.org|huggingface\.co)"
    r"|storage\.googleapis\.com|s3([.-][\w-]+)?\.amazonaws\.com"
)
_VARIABLE = re.compile(
    r"(PIP|UV)_(INDEX|(EXTRA_)?INDEX_URL|DEFAULT_INDEX|FIND_LINKS)"
    r"|P?NPM_CONFIG_(@.+:)?REGISTRY|YARN_(REGISTRY|NPM_REGISTRY_SERVER)|COREPACK_NPM_REGISTRY"
    r"|CARGO_REGISTRIES_.+_INDEX",
    re.IGNORECASE,
)
_PIP_KEYS = ("index-url", "extra-index-url", "find-links")
_YARN_LINE = re.compile(
    r"""^[ \t]*["']?(?:(?:@[\w.-]+:)?registry|npmRegistryServer)["']?[: \t]+(\S+)""", re.MULTILINE
)
_URL = re.compile(r"""https?://[^\s"']+""", re.IGNORECASE)
_HOST = re.compile(r"\w[\w.-]*|[\da-f:]+")


def registries() -> list[str]:
    """Return each as `host` or `host:port`, the user's own first. No project has a say."""
    env = os.environ
    values = [value for name, value in env.items() if _VARIABLE.fullmatch(name)]
    for source in (_pip, _uv, _npm, _cargo, _go):
        values += source(env)
    hosts = [_host(url) for value in values for url in _URL.findall(value)]
    own = [host for host in hosts if host and host not in _PUBLIC]
    return list(dict.fromkeys((*own, *_PUBLIC)))


def _host(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").rstrip("."), parts.port
    except ValueError:
        return None
    if not _HOST.fullmatch(host) or _GENERAL.fullmatch(host):
        return None
    host = f"[{host}]" if ":" in host else host
    usual = 443 if parts.scheme == "https" else 80
    # Without a port, a name for this machine would open all of its ports.
    is_local = host in ("localhost", "[::1]") or host.startswith("127.")
    return host if port in (None, usual) and not is_local else f"{host}:{port or usual}"


def _config_folders(env: Env) -> list[Path]:
    shared = map(Path, (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"))
    return [xdg_config(env), *filter(Path.is_absolute, shared)]


def _pip(env: Env) -> Iterator[str]:
    folders = [*_config_folders(env), tool_files.native_config(env)]
    folders.append(Path("/Library/Application Support"))
    files = [folder / "pip/pip.conf" for folder in folders]
    files += [home(env) / ".pip/pip.conf", Path("/etc/pip.conf")]
    for path in (named(env, "PIP_CONFIG_FILE", files[0]), *files):
        parser = configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error, AttributeError):
            parser.read_string(read(path))
            for section in parser.values():
                yield from (v for k, v in section.items() if k.replace("_", "-") in _PIP_KEYS)


def _uv(env: Env) -> Iterator[str]:
    files = [folder / "uv/uv.toml" for folder in (*_config_folders(env), Path("/etc"))]
    for path in (named(env, "UV_CONFIG_FILE", files[0]), *files):
        yield from _toml_values(path, (*_PIP_KEYS, "url"))


def _npm(env: Env) -> Iterator[str]:
    files = [tool_files.npmrc(env), xdg_config(env) / "pnpm/rc", Path("/etc/npmrc")]
    files.append(home(env) / "Library/Preferences/pnpm/rc")
    files.append(named(env, "NPM_CONFIG_GLOBALCONFIG", Path("/usr/local/etc/npmrc")))
    if node := shutil.which("node"):
        files.append(Path(os.path.realpath(node)).parent.parent / "etc/npmrc")
    for path in files:
        for key, value in tool_files.settings(path):
            if key.rpartition(":")[2] == "registry":
                expanded = re.sub(r"\$\{(\w+)\}", lambda name: env.get(name[1], ""), value)
                yield from expanded.split()[:1]
    for path in (
        home(env) / ".yarnrc",
        home(env) / ".yarnrc.yml",
        xdg_config(env) / "pnpm/config.yaml",
    ):
        yield from _YARN_LINE.findall(read(path))


def _cargo(env: Env) -> Iterator[str]:
    for name in ("config.toml", "config"):
        yield from _toml_values(tool_files.cargo_home(env) / name, ("index", "registry"))


def _go(env: Env) -> list[str]:
    return re.split("[,|]", tool_files.go_settings(env).get("GOPROXY", ""))


def _toml_values(path: Path, keys: tuple[str, ...]) -> list[str]:
    """Return the strings that these keys have, at any depth."""

    def strings(key: str, value: object) -> list[str]:
        if isinstance(value, dict):
            return [found for item in value.items() for found in strings(*item)]
        if isinstance(value, list):
            return [found for item in value for found in strings(key, item)]
        return [value] if isinstance(value, str) and key in keys else []

    try:
        return strings("", tomllib.loads(read(path)))
    except (ValueError, RecursionError):
        return []
