"""Which commands go into the sandbox, which ask, and which run with the user's own rights."""

import json
import sys

import pytest

from oceancode.testing import TempProject, call
from oceancode.testing.server import ScriptedServer
from oceancode.workspace.local.undo.live_run import LiveRun
from oceancode.workspace.sandbox import seatbelt, support

COMMIT = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m mine"
BESIDE = "touch ../beside"


@pytest.fixture(autouse=True)
def has_sandbox(home):
    if lack := support.support().lack:
        pytest.skip(lack)


def bash(command, **more):
    return call("bash", command=command, **more)


def left_the_sandbox(project):
    return (project.root.parent / "beside").exists()


async def test_a_commit_takes_one_card_which_shows_the_reason(project):
    script = [bash(COMMIT), bash(COMMIT, outside="The user asked\nfor a commit."), "ok"]
    async with project.open(script) as user:
        user.prompt("go")
        card = await user.answer(0)
        run = await user.finish()
    assert "outside the sandbox" in card["title"]
    assert "The user asked for a commit." in card["title"]
    assert (card["body"], len(run.of("ask"))) == (COMMIT, 1)
    assert "`outside`" in run.requests[1].last
    assert project.git("log", "--format=%s") == "mine\n"


async def test_a_command_outside_has_the_same_temp_folder(project):
    project.configure(permissions={"bash": {"sh -c*": "allow"}})
    script = [bash("echo words > $TMPDIR/m"), bash("sh -c 'sort $TMPDIR/m'", outside="why"), "ok"]
    assert (await project.run("go", script)).requests[-1].last == "words\n"


@pytest.mark.parametrize("command", [BESIDE, "ls"])
async def test_headless_to_leave_is_refused_and_listed(project, command):
    run = await project.run("go", [bash(command, outside="why"), "ok"])
    assert run.result["refused"] == [{"action": "bash", "subject": command}]
    assert not left_the_sandbox(project)
    assert (await project.run("more", ["ok"], resume="last")).result["refused"] == []


async def test_a_read_only_agent_stays_so_outside(project):
    async with project.open(
        [bash(f"touch new; {BESIDE}", outside="why"), "ok"], agent="ask"
    ) as user:
        user.prompt("go")
        await user.answer(0)
        await user.finish()
    assert not ((project.root / "new").exists() or left_the_sandbox(project))


@pytest.mark.parametrize(
    ("rules", "command", "outcome"),
    [
        ({"touch*": "allow"}, BESIDE, "own rights"),
        ("allow", f"cd . && {BESIDE}", "own rights"),
        ({"touch*": "allow"}, f"mkdir made; {BESIDE}", "sandbox"),
        ({"git push*": "ask"}, f"mkdir made; {BESIDE}", "sandbox"),
        ({}, f"x=mkdir; $x made > /dev/null; {BESIDE}", "sandbox"),
        ({"mkdir*": "ask"}, "mkdir made", "refused"),
        ({"mkdir*": "ask"}, "sh -c 'mkdir made'", "refused"),
        ("ask", "mkdir made", "refused"),
        ({"mkdir*": "deny"}, "mkdir made", "refused"),
        ({"mkdir*": "deny"}, "x=mkdir; $x made", "refused"),
        ({"mkdir*": "deny"}, 'x="mkdir made"; sh -c "$x"', "refused"),
    ],
)
async def test_the_users_rules_hold(project, rules, command, outcome):
    project.configure(permissions={"bash": rules})
    run = await project.run("go", [bash(command), "ok"])
    seen = left_the_sandbox(project), (project.root / "made").exists(), bool(run.result["refused"])
    assert seen == (outcome == "own rights", outcome == "sandbox", outcome == "refused")


async def test_yes_means_the_users_own_rights(project):
    run = await project.run("go", [bash(BESIDE), "ok"], yes=True)
    assert left_the_sandbox(project)
    assert run.of("status")[-1]["access"] == "yes"


def test_the_flags(project):
    def refused(*flags):
        with ScriptedServer([[bash("mkdir -p made"), bash(BESIDE)], "ok"]) as server:
            arguments = ("-p", "go", "--model", "openai-compatible/m", "--output", "json")
            ran = project.cli(*arguments, *flags, env=server.env("openai-compatible"))
        return [each["subject"] for each in json.loads(ran.stdout)["refused"]]

    assert refused("--access", "ask") == ["mkdir -p made", BESIDE]
    assert (refused(), left_the_sandbox(project)) == ([], False)
    assert refused("--access", "ask", "--allow", "bash:touch*") == ["mkdir -p made"]
    assert left_the_sandbox(project)


async def test_the_level_can_be_switched_and_is_kept(project):
    async with project.open([bash("touch one"), "ok"]) as user:
        user.send({"type": "choose", "choices": {"access": "ask"}})
        await user.until("status", lambda status: status["access"] == "ask")
        user.prompt("go")
        assert "sandbox" not in (await user.answer(0))["title"]
        await user.finish()
    assert (await project.run("more", [bash("touch two"), "ok"], resume="last")).result["refused"]


async def test_a_goal_needs_no_card(project):
    project.configure(test_command="test -e fixed && touch $TMPDIR/x")
    project.commit()

    def model(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True, gaps=[])
        return "fixed" if seen.results else bash("touch fixed")

    run = await project.run("fix it", model, mode="goal")
    assert (run.result["reason"], run.result["refused"]) == ("done", [])


async def asks_and_says(project, words):
    run = await project.run("go", [bash("touch new"), "ok"])
    assert not (project.root / "new").exists()
    assert run.result["refused"] == [{"action": "bash", "subject": "touch new"}]
    assert any(words in warning for warning in run.result["warnings"])
    return run


async def test_with_no_sandbox_commands_ask(project, monkeypatch):
    monkeypatch.setenv("OCEANCODE_SANDBOX", "rules")
    status = (await asks_and_says(project, "unset OCEANCODE_SANDBOX")).of("status")[-1]
    assert status["access"] == "ask"
    assert "no sandbox works here" in status["access_note"]


async def test_where_only_writes_can_be_confined_commands_ask(project, monkeypatch):
    monkeypatch.setattr(support, "_can_supervise", lambda: False)
    monkeypatch.setattr(support, "_found", {})
    await asks_and_says(project, "seccomp")
    run = await project.run("go", [bash("touch new"), "ok"], agent="ask", yes=True)
    assert "touch" in run.requests[-1].last
    assert not (project.root / "new").exists()


async def test_in_the_home_folder_commands_ask(home):
    await asks_and_says(TempProject(home), "home folder")


async def test_where_every_edit_asks_so_do_commands(project):
    project.configure(permissions={"edit": "ask"})
    await asks_and_says(project, "permissions.edit")


async def test_where_undo_is_off_commands_ask(project, monkeypatch):
    async def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(LiveRun, "_open", full_disk)
    await asks_and_says(project, "while undo is off")


async def test_a_walk_through_a_link_out_of_the_project_is_refused_with_no_card(project, home):
    (project.root / "out").symlink_to(home)
    async with project.open([bash("grep -R plum ."), "ok"]) as user:
        user.prompt("go")
        run = await user.finish()
    assert "use grep -r" in run.requests[-1].last and not run.of("ask")


@pytest.mark.skipif(sys.platform != "linux", reason="macOS runs the real thing")
async def test_what_surrounds_seatbelt_works_without_it(project, monkeypatch):
    """This drives the code for macOS, with a profile that is made but not applied."""
    closed, real = [], seatbelt.arguments

    def arguments(fence, closed_ports, folders):
        closed.append(closed_ports)
        return real(fence, closed_ports, folders)[:0]

    monkeypatch.setitem(support._found, "bubblewrap", support.Support("seatbelt", 0, True))
    monkeypatch.setattr(seatbelt, "arguments", arguments)
    with ScriptedServer([]) as theirs, ScriptedServer([]) as allowed:
        ports = {theirs.server_address[1], allowed.server_address[1]}
        monkeypatch.setattr(seatbelt, "listening_ports", lambda: ports)
        project.configure(
            permissions={"fetch": {f"localhost:{allowed.server_address[1]}": "allow"}}
        )
        url = f"http://localhost:{theirs.server_address[1]}/"
        get = f"{sys.executable} -c \"import urllib.request as r; r.urlopen('{url}')\""
        run = await project.run("go", [bash(get), "ok"])
    assert closed == [{theirs.server_address[1]}]
    assert run.result["refused"] == [{"action": "fetch", "subject": url}]
