"""`bash` in the foreground, through the engine."""

import re
import stat
from pathlib import Path

import pytest

from oceancode.paths import data_dir
from oceancode.testing import call

KEY = "sk-test-0123456789abcdef"


def bash(command, **more):
    return call("bash", command=command, **more)


async def test_output_and_exit_codes(use):
    cases = {
        "echo out; echo err >&2": ("out\nerr\n", False),
        "true": ("[No output]", False),
        "echo no; exit 3": ("no\n[Exit code 3]", True),
        "kill -9 $$": ("[Exit code 137]", True),
        r"printf 'caf\xe9'": ("caf\ufffd", False),
        " ": ("`command` is empty", True),
    }
    results = await use(*map(bash, cases), yes=True)
    assert [(result.text, result.is_error) for result in results] == list(cases.values())


async def test_nothing_waits_for_a_person(project, use, monkeypatch):
    for name in ("PAGER", "GIT_PAGER", "EDITOR", "GIT_EDITOR"):
        monkeypatch.setenv(name, "sleep 600;")
    project.commit()
    stdin, terminal, pager, editor = await use(
        bash("cat; read line || echo empty"),
        bash("test -t 0 || test -t 1 || (: </dev/tty) 2>/dev/null || echo none"),
        bash("git --paginate log --format=%s"),
        bash("git -c user.name=t -c user.email=t@example.com commit --allow-empty"),
        yes=True,
    )
    assert (stdin.text, terminal.text, pager.text) == ("empty\n", "none\n", "Test\n")
    assert "empty commit message" in editor.text


async def test_a_child_that_keeps_the_pipe_holds_up_nothing(use):
    (result,) = await use(bash("sleep 600 & echo started"), yes=True)
    assert result.text == "started\n"


async def test_a_flood_comes_as_head_and_tail_and_the_rest_is_readable_unasked(project):
    def script(seen):
        if not seen.results:
            return bash("seq 5000000")
        if len(seen.results) > 1:
            return "ok"
        path = re.search(r"\[(\S+) has the first", seen.last)[1]
        return [
            call("read", path=path, offset=1_000_000, limit=1),
            call("grep", path=path, pattern="^1234567$"),
            bash(f"grep -c ^123456. {path}"),
        ]

    flood, read, found, counted = (await project.run("go", script)).requests[-1].results
    assert re.fullmatch(
        r"1\n2\n.*\n\[… 38,8\d\d,\d+ characters left out.*\n5000000\n", flood.text, re.S
    )
    assert len(flood.text) <= 20_000
    assert read.text.startswith("1000000\t1000000\n")
    assert (found.text.endswith(":1234567:1234567"), counted.text) == (True, "10\n")
    assert sum(file.stat().st_size for file in data_dir().rglob("*.log")) == 16 * 2**20


async def test_keys_reach_no_command_event_or_stored_file(project, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "TYPESAFE_API_KEY"):
        monkeypatch.setenv(name, KEY)
    project.write(".gitignore", "notes")
    project.write("notes", f"my key is {KEY}\n")
    calls = [bash("env | grep -c _API_KEY="), bash("cat notes"), bash("cat notes; seq 10000")]
    run = await project.run("go", [calls, "ok"], yes=True)
    assert run.requests[-1].results[0].text.startswith("0\n")
    assert KEY not in str(run.events) + run.requests[-1].text
    (session,) = data_dir().rglob(run.result["session"])
    files = list(filter(Path.is_file, session.rglob("*")))
    assert [file.name for file in files if KEY.encode() in file.read_bytes()] == []
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (session, *files)} == {0}


@pytest.mark.parametrize(
    ("command", "first", "last"),
    [
        ("cat 'a b.txt'", 1, 30),
        ('head "a b.txt"', 1, 10),
        ("head -n 3 'a b.txt'", 1, 3),
        ("tail -2 'a b.txt'", 29, 30),
        ("tail -n +28 'a b.txt'", 28, 30),
        ("tail -n 99 'a b.txt'", 1, 30),
        ("sed -n 5,7p 'a b.txt'", 5, 7),
        ("sed -n '29,$p' 'a b.txt'", 29, 30),
    ],
)
async def test_a_plain_look_at_a_file_is_answered_by_read(project, use, command, first, last):
    project.write("a b.txt", "".join(f"line {n}\n" for n in range(1, 31)))
    answered, typed = await use(bash(command), bash(f"{command} | cat"))
    numbers = range(first, last + 1)
    assert answered.text.partition("\n[")[0] == "\n".join(f"{n}\tline {n}" for n in numbers)
    assert typed.text == "".join(f"line {n}\n" for n in numbers)


async def test_a_shortcut_passes_the_rules_as_typed(project, use):
    project.configure(permissions={"bash": {"cat *": "deny", "grep *": "deny"}})
    project.write("a.txt", "one\n")
    for result in await use(bash("cat a.txt"), bash("grep -r one ."), yes=True):
        assert result.text.startswith("Permission denied")


@pytest.mark.parametrize("agent", ["build", "ask"])
async def test_grep_r_runs_as_ripgrep_unasked(project, use, tmp_path, monkeypatch, agent):
    project.write(".gitignore", "*.log\n")
    project.write("src/a.log", "hay\nneedle\n")
    monkeypatch.setenv("BASH_FUNC_grep%%", "() { echo as typed; }")
    rewritten, nothing, typed = await use(
        bash("grep -rn needle src"), bash("grep -r pin src"), bash("grep -rc hay src"), agent=agent
    )
    assert (rewritten.text, nothing.text) == ("src/a.log:2:needle\n", "[Exit code 1]")
    assert typed.text == "as typed\n"


@pytest.mark.parametrize("timeout", [0, 1e308, 10**400, float("inf"), float("nan")], ids=str)
async def test_an_odd_timeout_runs_the_command_or_is_refused(use, timeout):
    (result,) = await use(bash("sleep 0.05; echo hi", timeout=timeout))
    assert result.text == "hi\n" or "valid" in result.text


async def test_an_untrusted_project_can_tighten_the_rules_but_not_loosen_them(project):
    project.configure(access="ask")
    project.write("oceancode.json", '{"permissions": {"bash": {"touch*": "allow", "ls*": "deny"}}}')
    run = await project.run("go", [[bash("touch a"), bash("ls")], "ok"])
    touch, listing = run.requests[-1].results
    assert "needs permission" in touch.text
    assert "denied" in listing.text
    assert "trust" in run.result["warnings"][0]


async def test_a_projects_test_command_passes_the_same_rules(project):
    project.configure(access="ask")
    project.write("oceancode.json", '{"test_command": "touch ran"}')
    run = await project.run("go", [], mode="goal")
    assert (run.result["reason"], "--yes" in run.result["detail"]) == ("cannot-run", True)
    project.configure(permissions={"bash": {"touch *": "deny"}})
    assert (await project.run("go", [], mode="goal", yes=True)).result["reason"] == "cannot-run"
    assert not (project.root / "ran").exists()


async def test_a_sub_agents_refusal_is_listed_in_a_headless_result(project):
    project.configure(access="ask")
    script = [call("agent", task="Tidy up"), bash("touch a"), "I could not.", "ok"]
    run = await project.run("go", script)
    assert run.result["warnings"] == [
        "needed permission to run `touch a`; pass --yes, or allow it under permissions.bash"
    ]
    assert (run.result["reason"], run.result["files"]) == ("done", [])


async def test_one_answer_serves_the_agents_that_wait_with_the_same_ask(project):
    project.configure(access="ask")

    def script(seen):
        if seen.results:
            return "done"
        if seen.task.startswith("leaf"):
            return bash(f"touch {seen.task}")
        tasks = ["middle"] if seen.task == "go" else ["leaf1", "leaf2", "leaf3"]
        return [call("agent", task=task) for task in tasks]

    async with project.open(script) as user:
        user.prompt("go")
        card = await user.answer(1)
        run = await user.finish()
    assert re.fullmatch(r'Allow general "leaf\d" to run a command\?', card["title"])
    assert (len(run.of("ask")), run.result["files"]) == (1, ["leaf1", "leaf2", "leaf3"])


async def test_output_is_what_a_terminal_would_show_and_keeps_its_failures(project, use):
    bar = r"printf '\r\033[32m%s\033[0m of 9000' $(seq 9000)"
    passes = "seq -f 'PASS tests/test_%g.py'"
    bars, tests = await use(
        bash(f"{bar}; echo; echo 'error: no disk' >&2; {bar}"),
        bash(rf"{passes} 900; printf '\033[31mFAIL\033[0m sum\n  got 4\n'; {passes} 901 1800"),
        yes=True,
    )
    assert bars.text == "9000 of 9000\nerror: no disk\n9000 of 9000"
    assert "PASS tests/test_900.py\nFAIL sum\n  got 4\n" in tests.text
    saved = Path(re.search(r"\[(\S+) has the whole output", tests.text)[1]).read_text()
    assert (saved.count("\n"), "\nFAIL sum\n" in saved) == (1802, True)


@pytest.mark.parametrize("source", ["GIT_ASKPASS", "SSH_ASKPASS", "core.askPass"])
async def test_git_signs_in_with_the_users_own_program(project, use, monkeypatch, source):
    program = project.write("askpass", "#!/bin/sh\necho sesame\n")
    program.chmod(0o755)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.delenv(name, raising=False)
    if "." in source:
        project.git("config", source, str(program))
    else:
        monkeypatch.setenv(source, str(program))
    (result,) = await use(bash("echo url=https://localhost | git credential fill"), yes=True)
    assert "password=sesame" in result.text


@pytest.mark.parametrize(("required", "shown"), [(None, "never \n"), ("force", "force /ask\n")])
async def test_the_desktops_password_dialog_opens_only_if_asked_for(
    use, monkeypatch, required, shown
):
    monkeypatch.setenv("DISPLAY", ":99")
    monkeypatch.setenv("SSH_ASKPASS", "/ask")
    monkeypatch.delenv("SSH_ASKPASS_REQUIRE", raising=False)
    if required:
        monkeypatch.setenv("SSH_ASKPASS_REQUIRE", required)
    (result,) = await use(bash('echo "$SSH_ASKPASS_REQUIRE $SSH_ASKPASS"'), yes=True)
    assert result.text == shown
