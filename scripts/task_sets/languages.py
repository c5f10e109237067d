"""How each language's tests are switched on and run.

Tests run in a sandbox with no network, so whatever they need is downloaded beforehand.
"""

import re
import shutil
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from task_sets.task import LeftOut, Refusal, Task, Tests, run, write_files

MAVEN = "https://repo.maven.apache.org/maven2"
# These are what the exercises' build files name, with what those need in turn.
JARS = (
    "org.junit.platform:junit-platform-console-standalone:1.10.0",
    "org.assertj:assertj-core:3.25.1",
    "net.bytebuddy:byte-buddy:1.14.11",
    "io.reactivex.rxjava2:rxjava:2.2.12",
    "org.reactivestreams:reactive-streams:1.0.3",
    "org.json:json:20190722",
)


@dataclass
class Tools:
    folder: Path
    """Downloads go here, once for all tasks."""
    jars: Path | None = None


@dataclass
class Language:
    programs: tuple[str, ...]
    prepare: Callable[[Task, Tools], Tests]
    """This may change the task's files."""

    def missing(self) -> str:
        if self.prepare is _python and not find_spec("pytest"):
            return f"pytest, in {sys.executable}"
        return " and ".join(each for each in self.programs if not shutil.which(each))


def _python(task: Task, _: Tools) -> Tests:
    # Without a file of its own, pytest would look for settings in the folders above.
    task.files["pytest.ini"] = b"[pytest]\n"
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *task.tests]
    return Tests([pytest], {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""})


def _go(task: Task, _: Tools) -> Tests:
    return Tests([["go", "test", "./..."]], new_files=r"[^/]+(?<!_test)\.go")


def _rust(task: Task, _: Tools) -> Tests:
    try:
        manifest = tomllib.loads(task.files["Cargo.toml"].decode("utf-8-sig"))
    except (KeyError, ValueError) as error:
        raise LeftOut(f"its Cargo.toml is missing or damaged ({error})") from None
    if manifest.get("dependencies") or manifest.get("dev-dependencies"):
        # The sandbox offers the crates that a lock file names, from the user's own downloads.
        task.files["Cargo.lock"] = _try_out(task, "Cargo.lock", "cargo", "fetch", "--quiet")
    command = ["cargo", "test", "--offline", "--", "--include-ignored"]
    return Tests([command], {"CARGO_TARGET_DIR": "target"}, r"src/.+\.rs")


def _cpp(task: Task, _: Tools) -> Tests:
    # The build goes by its folder's name, which a clone does not keep.
    named = f"set(exercise {task.name})".encode()
    _replace(task, "CMakeLists.txt", rb"get_filename_component\(exercise .*\)", named)
    configure = ["cmake", "-S", ".", "-B", "build", "-DEXERCISM_RUN_ALL_TESTS=1"]
    if b"Boost" in task.files.get("CMakeLists.txt", b""):
        _try_out(task, "CMakeLists.txt", *configure)
    return Tests([configure, ["cmake", "--build", "build"]])  # The build runs the tests.


def _javascript(task: Task, tools: Tools) -> Tests:
    _replace(task, r".*\.spec\.js", rb"\bx(test|it|describe)\(", rb"\1(")
    modules = tools.folder / "javascript/node_modules"
    if not modules.exists():
        write_files(modules.parent, {"package.json": task.files.get("package.json", b"{}")})
        run(modules.parent, "npm", "install", "--include=dev", "--ignore-scripts", "--no-audit")
    jest = ["node", str(modules / "jest/bin/jest.js"), "--runInBand", "--no-watchman"]
    return Tests([jest], {"NODE_PATH": str(modules)})


def _java(task: Task, tools: Tools) -> Tests:
    """Gradle needs the network and a home folder to write in, so `javac` and JUnit do its work."""
    _replace(task, r"src/test/.*\.java", rb"@Disabled\b(\([^)]*\))?\s*", b"")
    task.files = {name: each for name, each in task.files.items() if "gradle" not in name}
    tools.jars = tools.jars or _download_jars(tools.folder / "java")
    if not any(tools.jars.glob("*junit*.jar")):
        raise Refusal(f"{tools.jars} has no jar of JUnit's; it needs these: {', '.join(JARS)}")
    sources = "$(find src -name '*.java')"
    build = f"rm -rf build && mkdir build && javac -encoding UTF-8 -d build {sources}"
    junit = "org.junit.platform.console.ConsoleLauncher"
    return Tests(
        [["sh", "-c", build], ["java", junit, "--scan-classpath=build", "--fail-if-no-tests"]],
        {"CLASSPATH": f"build:{tools.jars}/*"},
        r"src/main/java/[^/]+\.java",
    )


def _download_jars(folder: Path) -> Path:
    for group, name, version in (each.split(":") for each in JARS):
        jar = f"{name}-{version}.jar"
        url = f"{MAVEN}/{group.replace('.', '/')}/{name}/{version}/{jar}"
        try:
            with urlopen(url, timeout=60) as response:
                write_files(folder, {jar: response.read()})
        except (OSError, HTTPException) as error:
            raise Refusal(f"{url} could not be had ({error}); name a folder with --jars") from None
    return folder


def _replace(task: Task, paths: str, old: bytes, new: bytes) -> None:
    for name, content in task.files.items():
        if re.fullmatch(paths, name):
            task.files[name] = re.sub(old, new, content)


def _try_out(task: Task, result: str, *command: str) -> bytes:
    """Run a command on the task's files, and return the file `result` as it then is."""
    with TemporaryDirectory() as name:
        write_files(folder := Path(name), task.files)
        try:
            run(folder, *command)
        except Refusal as error:
            raise LeftOut(error) from None
        return (folder / result).read_bytes()


LANGUAGES = {
    "cpp": Language(("cmake", "make", "c++"), _cpp),
    "go": Language(("go",), _go),
    "java": Language(("javac", "java"), _java),
    "javascript": Language(("node", "npm"), _javascript),
    "python": Language((), _python),
    "rust": Language(("cargo",), _rust),
}
