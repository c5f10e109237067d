"""Builds the packages from a copy of the sources, and makes environments to install them in."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

# Taken before any test moves HOME, so that uv keeps its cache and its settings.
OUTER = {name: value for name, value in os.environ.items() if name != "OCEANCODE_BUNDLE"}
LITTER = shutil.ignore_patterns(".*_cache", ".git", ".tox", ".venv", "*.egg-info", "build", "dist")


def checked(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, input="", **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout


def uv(*arguments, **variables):
    return checked(sys.executable, "-m", "uv", *arguments, env=OUTER | variables)


class Environment:
    """A virtual environment that knows nothing of the checkout."""

    def __init__(self, folder, *requirements):
        self.python, self.command = folder / "bin/python", folder / "bin/oceancode"
        uv("venv", "-p", sys.executable, folder)
        self.install(*requirements)
        [self.site] = folder.glob("lib/*/site-packages")

    def install(self, *requirements):
        uv("pip", "install", "-p", self.python, *requirements)

    def build(self, source, into, *options, **variables):
        options = ("--no-build-isolation", "-p", self.python, "-o", into, *options)
        uv("build", *options, source, **variables)

    def uninstall(self, package):
        uv("pip", "uninstall", "-p", self.python, package)

    def oceancode(self, project, *arguments, **variables):
        return checked(self.command, *arguments, cwd=project.root, env=os.environ | variables)

    def listed(self, project, things):
        rows = json.loads(self.oceancode(project, things, "list", "--json"))
        return {row["id"]: row for row in rows}

    def run(self, project, prompt, script, *flags, wire="anthropic", **variables):
        """The result of a headless run against the scripted server."""
        with ScriptedServer(script) as server:
            flags = ["--model", server.model(wire), "--output", "json", *flags]
            out = self.oceancode(project, "-p", prompt, *flags, **server.env(wire), **variables)
        assert not server.rejections
        return json.loads(out)

    def fixes_the_bug(self, project, wire):
        """The main job: search, read, edit and run, with no warning."""
        project.write("calc.py", "print(2 - 3)\n")
        steps = iter(
            [
                ("fix the bug", call("grep", pattern="print")),
                ("calc.py", call("read", path="calc.py")),
                ("2 - 3", call("edit", path="calc.py", old_string="-", new_string="+")),
                ("calc.py", call("bash", command=f"{self.python} calc.py")),
                ("5", "Fixed."),
            ]
        )

        def script(seen):
            expected, reply = next(steps)
            assert expected in seen.last
            assert not any(result.is_error for result in seen.results)
            return reply

        result = self.run(project, "fix the bug in calc.py", script, "--yes", wire=wire)
        assert (result["text"], result["files"], result["warnings"]) == ("Fixed.", ["calc.py"], [])
        assert project.read("calc.py") == "print(2 + 3)\n"

    def passes_its_tests(self, package):
        # With the default folder, each would delete the folders of earlier runs as it ends.
        options = ["-Werror", "--basetemp", self.python.parents[1] / "temp"]
        assert " passed" in checked(self.python, "-P", "-m", "pytest", *options, cwd=package)

    def lacks(self, package, folder=""):
        """The files of a package's source that its installed form is without."""
        files = [path.relative_to(package.parent) for path in package.rglob("*") if path.is_file()]
        wanted = [file for file in files if not {"__pycache__", "_bundled"} & set(file.parts)]
        assert wanted
        return [file for file in wanted if not (self.site / folder / file).is_file()]


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    return lambda *requirements: Environment(tmp_path_factory.mktemp("venv"), *requirements)


@pytest.fixture(scope="session")
def builder(environment):
    """Shared, since an isolated build spends most of its time compiling setuptools."""
    return environment("setuptools>=77")


@pytest.fixture(scope="session")
def sources(tmp_path_factory, pytestconfig):
    """With the links of an editable install, which must not get into what is built."""
    copy = tmp_path_factory.mktemp("sources") / "oceancode"
    return shutil.copytree(pytestconfig.rootpath, copy, symlinks=True, ignore=LITTER)


@pytest.fixture(scope="session")
def plugin_packages(sources):
    """The import package of each plugin and mode."""
    files = [*sources.glob("modes/*/*/py.typed"), *sources.glob("plugins/*/*/py.typed")]
    assert len(files) == len([*sources.glob("modes/*/*.toml"), *sources.glob("plugins/*/*.toml")])
    return [file.parent for file in files]


@pytest.fixture(scope="session")
def bundled_wheel(builder, sources, tmp_path_factory):
    """Built through an sdist."""
    builder.build(sources, dist := tmp_path_factory.mktemp("bundled"))
    return next(dist.glob("*.whl"))


@pytest.fixture(scope="session")
def git_url(sources):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "-A"], [*who, "commit", "-m", "Test"]):
        checked("git", *command, cwd=sources, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull})
    return f"git+{sources.as_uri()}"


@pytest.fixture(scope="session")
def separate_wheels(builder, sources, plugin_packages, tmp_path_factory):
    """The core's without its plugins, and each plugin's, by the name of the distribution."""
    dist = tmp_path_factory.mktemp("separate")
    builder.build(sources, dist, OCEANCODE_BUNDLE="0")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(
            pool.map(
                lambda package: builder.build(package.parent, dist, "--wheel"), plugin_packages
            )
        )
    return {wheel.name.split("-")[0].replace("_", "-"): wheel for wheel in dist.glob("*.whl")}
