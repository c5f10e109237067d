"""Reads the Python half of QuixBugs: small programs, each with a bug in one line."""

from pathlib import Path

from task_sets.task import Task


def read(checkout: Path) -> list[Task]:
    tests = sorted(checkout.glob("python_testcases/test_*.py"))
    return [_task(checkout, test.stem.removeprefix("test_")) for test in tests]


def _task(checkout: Path, name: str) -> Task:
    program, test = f"python_programs/{name}.py", f"python_testcases/test_{name}.py"
    helpers = (
        "conftest.py",
        "python_testcases/load_testdata.py",
        "python_testcases/node.py",
        f"json_testcases/{name}.json",
    )
    names = [program, test, *(each for each in helpers if (checkout / each).exists())]
    files = {each: (checkout / each).read_bytes() for each in names}
    prompt = f"{program} has a bug. Fix it, so that it does what the text at its end describes."
    return Task(name, name, "python", prompt, files, [program], [test])
