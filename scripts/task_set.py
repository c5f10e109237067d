"""Turns your own checkout of QuixBugs or Aider's polyglot set into a file for `oceancode batch`."""

import argparse
import json
import shutil
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from task_sets import polyglot, quixbugs, repositories
from task_sets.languages import LANGUAGES, Tools
from task_sets.task import LeftOut, Refusal, Task


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, help="a checkout of either set")
    add("out", type=Path, help="a new folder, for tasks.jsonl and the tasks' repositories")
    add("--language", action="append", type=str.lower, choices=LANGUAGES, help="may be repeated")
    add("--only", action="append", metavar="PATTERN", help="ids such as 'go-b*'; may be repeated")
    add("--seconds", type=int, default=180, help="the limit for one run of the tests (180)")
    add("--jars", type=Path, metavar="FOLDER", help="Java's test libraries, in place of a download")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    return arguments


def choose(checkout: Path, languages: list[str] | None, patterns: list[str] | None) -> list[Task]:
    if not (tasks := quixbugs.read(checkout) or polyglot.read(checkout)):
        raise Refusal(f"{checkout} is not the top folder of QuixBugs or of polyglot-benchmark")
    tasks = [task for task in tasks if task.language in (languages or LANGUAGES)]
    if not tasks:
        raise Refusal(f"{checkout} has no tasks in that language")
    for pattern in patterns or ():
        if not any(fnmatchcase(task.id, pattern) for task in tasks):
            raise Refusal(f"no task matches {pattern!r}; an id is written like {tasks[0].id}")
    return [task for task in tasks if any(fnmatchcase(task.id, p) for p in patterns or ["*"])]


def write(tasks: list[Task], checkout: Path, out: Path, tools: Tools, seconds: int) -> int:
    rules, lines = repositories.rules(checkout, out), []
    for task in tasks:
        try:
            if task.flaw:
                raise LeftOut(task.flaw)
            tests = LANGUAGES[task.language].prepare(task, tools)
        except LeftOut as cause:
            print(f"{task.id} is left out: {cause}", file=sys.stderr)
        else:
            lines.append(json.dumps(repositories.make(task, tests, seconds, rules, out)) + "\n")
    if not lines:
        raise Refusal("no task is left")
    (out / "tasks.jsonl").write_text("".join(lines), encoding="utf-8")
    return len(lines)


def main() -> None:
    arguments = parse_arguments()
    checkout, out = arguments.checkout.resolve(), arguments.out.resolve()
    if out.is_relative_to(checkout):
        raise Refusal(f"{out} lies in the checkout, which agents may not read; name another folder")
    if out.exists() and any(out.iterdir()):
        raise Refusal(f"{out} is not empty; name a new folder")
    tasks = choose(checkout, arguments.language, arguments.only)
    for name in sorted({task.language for task in tasks}):
        if missing := LANGUAGES[name].missing():
            raise Refusal(f"{name} needs {missing}; install that, or choose others with --language")
    tools = Tools(out / "tools", arguments.jars and arguments.jars.resolve())
    try:
        count = write(tasks, checkout, out, tools, arguments.seconds)
    except BaseException:  # The folder was empty, and a second try needs it so.
        for name in "repos", "tools":
            shutil.rmtree(out / name, ignore_errors=True)
        raise
    print(f"{out / 'tasks.jsonl'} has {count} task{'s' * (count != 1)}")


if __name__ == "__main__":
    try:
        main()
    except (Refusal, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
