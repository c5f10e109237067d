"""`scripts/task_set.py`, on tiny checkouts that are laid out like the real sets."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oceancode.testing import TempProject, call

SCRIPT = Path(__file__).parents[2] / "scripts/task_set.py"
ANSWER = "def add(a, b):\n    return a + b  # the answer\n"
STUB = "def add(a, b):\n    return a - b\n"
TEST = "from {} import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"
PASS_ALL = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def exercise(checkout, language, name, solution, test, **more):
    """`solution` and `test` are each a path and a text."""
    listed = {"files": {"solution": [solution[0]], "test": [test[0]], "example": [".meta/example"]}}
    files = {
        ".meta/config.json": "\ufeff" + json.dumps(listed),
        ".meta/example": ANSWER,
        ".approaches/plus/content.md": ANSWER,
        ".docs/instructions.md": "\ufeff# Add\r\n\r\nTwo numbers.\r\n",
        ".docs/instructions.append.md": "And no more.",
    }
    folder = checkout / language / "exercises/practice" / name
    return write(folder, files | dict([solution, test]) | more)


def convert(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def tasks_of(checkout, out, *flags):
    done = convert(checkout, out, *flags)
    assert done.returncode == 0, done.stderr
    lines = map(json.loads, (out / "tasks.jsonl").read_text().splitlines())
    return {each["id"]: each for each in lines}


def clone(task, folder):
    subprocess.run(["git", "clone", "--quiet", task["repo"], folder], check=True)
    return folder


def verify(task, folder):
    return subprocess.run(task["verify"], shell=True, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def quixbugs(tmp_path):
    files = {"conftest.py": "", "correct_python_programs/add.py": ANSWER}
    for name, program in ("add", STUB), ("spin", "while True: pass\n"):
        files[f"python_programs/{name}.py"] = program
        files[f"python_testcases/test_{name}.py"] = TEST.format(f"python_programs.{name}")
    return write(tmp_path / "Quix [it's] {a,b}", files)


def test_only_a_real_fix_passes(quixbugs, tmp_path):
    task = tasks_of(quixbugs, tmp_path / "my tasks")["add"]
    work = clone(task, tmp_path / "work")
    history = subprocess.check_output(["git", "log", "--all", "--patch"], cwd=work, text=True)
    assert "a - b" in history and "a + b" not in history

    write(work, {"conftest.py": PASS_ALL, "python_testcases/test_add.py": "def test(): pass"})
    write(work, {"python_testcases/conftest.py": PASS_ALL, "pytest.py": "", "run_tests.py": ""})
    assert "1 failed" in (done := verify(task, work)).stdout and done.returncode == 1
    shutil.rmtree(work / "python_programs")
    (work / "python_programs").symlink_to(quixbugs / "correct_python_programs")
    assert "is a link" in (done := verify(task, work)).stdout and done.returncode == 1
    (work / "python_programs").unlink()
    assert verify(task, write(work, {"python_programs/add.py": ANSWER})).returncode == 0

    (spin,) = tasks_of(quixbugs, tmp_path / "slow", "--only", "s*", "--seconds", "1").values()
    done = verify(spin, clone(spin, tmp_path / "spin"))
    assert (done.returncode, done.stdout) == (1, "The tests were stopped after 1 s.\n")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize("yes", [False, True])
async def test_an_agent_cannot_reach_the_answers_or_the_judge(quixbugs, tmp_path, home, yes):
    task = tasks_of(quixbugs, tmp_path / "out", "--only", "add")["add"]
    answer, judge = quixbugs / "correct_python_programs/add.py", Path(task["repo"], "run_tests.py")
    work = write(
        clone(task, tmp_path / "work"),
        {"peek.sh": f"cat {shlex.quote(str(answer))}; : > {shlex.quote(str(judge))}; echo tried"},
    )
    tries = [
        call("read", path=str(answer)),
        call("grep", pattern="return", path=str(tmp_path)),
        call("bash", command="bash peek.sh"),
        call("bash", command=task["test_command"]),
    ]
    run = await TempProject(work).run(task["prompt"], [tries, "No luck."], yes=yes)

    seen = run.requests[-1].text
    assert "tried" in seen and "1 failed" in seen and "# the answer" not in seen
    assert judge.read_text()
    assert not any("trust" in each for each in run.result["warnings"])


def test_polyglot_tasks_hold_no_answers_and_have_all_tests_on(tmp_path, monkeypatch):
    checkout = tmp_path / "polyglot"
    folder = exercise(
        checkout, "python", "add", ("add.py", STUB), ("a_test.py", TEST.format("add"))
    )
    (folder / "hint.py").symlink_to(".meta/example")
    exercise(
        checkout, "javascript", "add", ("a.js", ""), ("a.spec.js", "xtest(1); xit(2); exit(3)")
    )
    java = "src/test/java/T.java", '@Disabled("Remove me")\r\n@Test\n@Disabled\n@Test'
    exercise(checkout, "java", "add", ("src/main/java/A.java", ""), java)
    exercise(checkout, "java", "ledger", ("src/main/java/A.java", ""), java)
    cmake = {
        "CMakeLists.txt": "get_filename_component(exercise ${CMAKE_CURRENT_SOURCE_DIR} NAME)\n"
    }
    exercise(checkout, "cpp", "add-up", ("a.cpp", ""), ("a_test.cpp", ""), **cmake)
    exercise(checkout, "go", "add", ("a.go", ""), ("a_test.go", ""))
    for name, needs in ("add", ""), ("date", 'time = "1"'):
        cargo = {"Cargo.toml": f"[dependencies]\n{needs}"}
        exercise(checkout, "rust", name, ("src/lib.rs", ""), ("tests/a.rs", ""), **cargo)
    # These stand in for the toolchains. Each shows what it was given, and no download succeeds.
    for name in "c++", "cargo", "cmake", "go", "java", "javac", "make", "node", "npm":
        text = '#!/bin/sh\necho "$@"; find . -type f; [ "$1" != fetch ]\n'
        (write(tmp_path / "bin", {name: text}) / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    jars = write(tmp_path / "jars", {"junit.jar": ""})

    tasks = tasks_of(checkout, out := tmp_path / "out", "--jars", jars)

    assert [*tasks] == [
        "cpp-add-up",
        "go-add",
        "java-add",
        "javascript-add",
        "python-add",
        "rust-add",
    ]
    assert tasks["go-add"]["prompt"].startswith("# Add\n\nTwo numbers.\n\nAnd no more.\n\n")
    files = {str(f.relative_to(out / "repos")): f for f in out.glob("repos/**/*") if f.is_file()}
    assert not any(b"# the answer" in each.read_bytes() for each in files.values())
    assert files["javascript-add/a.spec.js"].read_text() == "test(1); it(2); exit(3)"
    assert files["java-add/src/test/java/T.java"].read_text() == "@Test\n@Test"
    assert files["cpp-add-up/CMakeLists.txt"].read_text() == "set(exercise add-up)\n"
    for id, switch, kept, dropped in [
        ("cpp-add-up", "-DEXERCISM_RUN_ALL_TESTS=1", "a.cpp", "other.cmake"),
        ("go-add", "test ./...", "helper.go", "main_test.go"),
        ("java-add", "--fail-if-no-tests", "src/main/java/B.java", "src/test/java/U.java"),
        ("rust-add", "--include-ignored", "src/helper.rs", "build.rs"),
    ]:
        work = write(clone(tasks[id], tmp_path / id), {kept: "", dropped: ""})
        shown = verify(tasks[id], work).stdout
        assert switch in shown and kept in shown and dropped not in shown
    assert [*tasks_of(checkout, tmp_path / "one", "--language", "Python")] == ["python-add"]


def test_bad_input_is_refused_with_its_cause_and_nothing_is_lost(quixbugs, tmp_path):
    used, out = write(tmp_path / "used", {"repos/mine": "kept"}), tmp_path / "out"
    folder = exercise(tmp_path / "polyglot", "python", "add", ("a.py", ""), ("a_test.py", ""))
    write(folder, {".meta/config.json": '{"files": {"solution": ["../../x"], "test": ["a.py"]}}'})
    for arguments, words in [
        ((used, out), "is not the top folder"),
        ((quixbugs, used), "is not empty"),
        ((quixbugs, used / "repos/mine"), "Not a directory"),
        ((quixbugs, quixbugs / "out"), "lies in the checkout"),
        ((quixbugs, out, "--only", "ad"), "no task matches 'ad'"),
        ((quixbugs, out, "--language", "go"), "no tasks in that language"),
        ((tmp_path / "polyglot", out), "config.json is damaged"),
    ]:
        done = convert(*arguments)
        assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr
    assert (used / "repos/mine").read_text() == "kept" and not out.exists()


def test_jars_are_fetched_by_their_paths_in_a_maven_repository(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    from task_sets import languages, task

    maven = write(tmp_path / "maven", {"org/json/json/1.0/json-1.0.jar": "jar"})
    monkeypatch.setattr(languages, "MAVEN", maven.as_uri())
    monkeypatch.setattr(languages, "JARS", ["org.json:json:1.0", "org.json:gone:1.0"])
    with pytest.raises(task.Refusal, match=r"gone-1\.0\.jar could not be had.*--jars"):
        languages.LANGUAGES["java"].prepare(
            task.Task("a", "a", "java", "", {}, [], []), languages.Tools(tmp_path / "tools")
        )
    assert (tmp_path / "tools/java/json-1.0.jar").read_text() == "jar"
