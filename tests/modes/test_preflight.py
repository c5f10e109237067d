"""The check before you leave: a script mode tries its tests, and shows one card."""

import pytest

from oceancode.paths import project_data_dir
from oceancode.testing import call
from oceancode_checks.finding import nearest_test_command


@pytest.fixture
def script(cast):
    return cast(
        worker=cast.writes("answer.txt", "right"),
        sceptic=cast.verdict(),
        attempt=cast.writes("answer.txt", "right"),
        judge=cast.verdict(ranking=[1, 2, 3]),
    )


def option(card, words):
    return next(n for n, each in enumerate(card["options"]) if words in each["label"])


async def choose(user, words, text=""):
    card = await user.until("ask")
    user.send({"type": "answer", "id": card["id"], "choice": option(card, words), "text": text})
    return card


async def test_the_card_comes_before_any_request_and_only_once(project, script):
    project.configure(
        test_command="grep right answer.txt", roles={"judge": {"model": "scripted/j"}}
    )
    async with project.open(script, preflight_card=True, max_cost=5) as user:
        await user.client.submit("/goal make it right")
        card = await user.until("ask")
        assert not user.requests
        user.send({"type": "answer", "id": card["id"], "choice": 0})
        assert (await user.finish()).result["reason"] == "done"
    assert (card["kind"], card["title"]) == ("preflight", "Start Goal?")
    facts = ["grep right answer.txt", "It fails (exit 2", "No such file", "$5 · no time limit"]
    facts += ["worker: scripted/model", "sceptic: scripted/j", "a command outside the sandbox"]
    assert [each for each in facts if each not in card["body"]] == []

    async def cards(before="", **flags):
        async with project.open(script, preflight_card=True, **flags) as user:
            if before:
                await user.client.submit(before)
            await user.client.submit("/goal again")
            kinds = (event["type"] async for event in user.client.events())
            return await anext(k async for k in kinds if k in ("ask", "agent_started")) == "ask"

    assert not await cards(max_cost=5)
    assert await cards(max_cost=6)
    assert await cards(max_cost=5, test_command="true")
    assert await cards("/preflight", max_cost=5)


async def test_a_command_that_can_no_longer_start_brings_the_card_back(project, script):
    project.write("run.sh", "true\n").chmod(0o755)
    project.configure(test_command="./run.sh")
    async with project.open(script, preflight_card=True, mode="goal") as user:
        user.prompt("one")
        await choose(user, "Start")
        await user.finish()
        (project.root / "run.sh").unlink()
        user.prompt("two")
        card = await choose(user, "Do not start")
        run = await user.finish()
    assert "It cannot start (exit 127)" in card["body"]
    assert (run.result["reason"], run.result["steps"]) == ("interrupted", 0)


async def test_a_command_typed_on_the_card_is_tried_used_and_remembered(project, script):
    async with project.open(script, preflight_card=True, mode="goal") as user:
        user.prompt("one")
        assert (
            "nothing will be tested"
            in (await choose(user, "command", "test -s answer.txt"))["body"]
        )
        assert "It fails (exit 1" in (await choose(user, "Start"))["body"]
        await user.finish()
        user.prompt("two")
        run = await user.finish()
    assert (len(run.of("ask")), run.result["proof"]["tests"]) == (2, "passed")
    assert "The tests run with `test -s answer.txt`" in script.seen["worker"][-1].system


@pytest.mark.parametrize("damage", [b"{", b"[]", b'{"goal": {"models": 3, "x": 1}}', b"\xff"])
async def test_a_damaged_memory_only_costs_a_card(project, script, damage):
    (folder := project_data_dir(project.root)).mkdir(parents=True, exist_ok=True)
    (folder / "preflight.json").write_bytes(damage)
    async with project.open(script, preflight_card=True, mode="goal") as user:
        user.prompt("one")
        await choose(user, "Start")
        assert (await user.finish()).result["reason"] == "done"


async def test_a_race_is_tried_in_a_copy_and_its_models_are_chosen_there(
    project, script, fingerprint
):
    project.write(".gitignore", "_version.py\n.env\nbig.bin\n")
    project.commit()
    project.write("_version.py", "v = 1\n")
    project.write(".env", "TOKEN=h8Kd02mQx7LpW3nVc5Ty\n")
    project.write("big.bin", b"\0" * 6_000_000)
    project.configure(
        test_command="date > litter; test -s _version.py -a ! -e big.bin -a ! -e .env"
    )
    before = fingerprint()
    async with project.open(script, preflight_card=True, yes=True) as user:
        await user.client.submit("/race solve it")
        assert "It passes in a copy" in (await choose(user, "models", "nobody/x"))["body"]
        assert (
            'unknown provider "nobody"' in (await choose(user, "models", "a/1 a/2 a/3 a/4"))["body"]
        )
        card = await choose(user, "models", "scripted/a, scripted/b")
        assert "4 models for 3 attempts" in card["body"]
        assert fingerprint() == before
        card = await choose(user, "Start")
        await choose(user, "Attempt A")
        run = await user.finish()
    assert "attempt: scripted/a, scripted/b, scripted/a" in card["body"]
    assert sorted(seen.model for seen in script.seen["attempt"] if not seen.results) == list("aab")
    assert (run.result["proof"]["tests"], run.result["warnings"]) == ("passed", [])


async def test_headless_it_finds_the_command_and_says_so(project, cast):
    project.write("Makefile", "test:\n\tgrep -q right answer.txt\n")
    script = cast(worker=cast.writes("answer.txt", "right"), sceptic=cast.verdict())
    run = await project.run("make it right", script, mode="goal")
    assert (run.result["proof"]["tests"], run.of("ask")) == ("passed", [])
    first = next(each["line"] for each in run.of("workflow_step") if "line" in each)
    assert first.startswith("`make test` fails (exit 2")


async def test_words_typed_before_the_start_reach_the_worker(project, cast):
    script = cast(worker=[call("todo", rows=[]), "Done."], sceptic=cast.verdict(), lead="Noted.")
    async with project.open(script, preflight_card=True, mode="goal") as user:
        user.prompt("tidy up")
        card = await user.until("ask")
        user.prompt("leave billing alone")
        user.send({"type": "answer", "id": card["id"], "choice": 0})
        await user.finish()
    assert "leave billing alone" in script.seen["worker"][0].task


async def test_the_flag_wins_over_a_command_that_was_once_typed(project, script):
    project.configure(test_command="false")
    async with project.open(script, preflight_card=True, mode="goal") as user:
        user.prompt("one")
        await choose(user, "command", "true")
        await choose(user, "Start")
        await user.finish()
    async with project.open(script, preflight_card=True, mode="goal", test_command="false") as user:
        user.prompt("two")
        assert "Tests     false" in (await user.until("ask"))["body"]


async def test_a_resume_takes_the_flags_command_but_not_a_changed_setting(project, script):
    await project.run("go", script, mode="goal", test_command="pytset")
    project.configure(test_command="true")
    run = await project.run("", script, resume="last")
    assert run.result["reason"] == "paused" and "--test-command" in run.result["warnings"][0]
    run = await project.run("", script, resume="last", test_command="grep right answer.txt")
    assert (run.result["reason"], run.result["proof"]["tests"]) == ("done", "passed")


@pytest.mark.parametrize("source", ["flag", "setting"])
async def test_a_secret_in_the_command_reaches_the_tests_and_no_model(project, script, source):
    secret = "Zx81kqPw77aLm3"
    project.write("check.sh", 'test "${#API_TOKEN}" = 14')
    given = {"test_command": f"API_TOKEN={secret} sh check.sh"}
    project.configure(**given if source == "setting" else {})
    run = await project.run("go", script, mode="goal", **given if source == "flag" else {})
    assert (run.result["reason"], run.result["proof"]["tests"]) == ("done", "passed")
    assert secret not in str([run.events, [(each.system, each.text) for each in run.requests]])


def test_the_tests_of_the_package_in_which_one_starts_come_first(project):
    project.write("Makefile", "test:\n\ttrue\n")
    project.write("a b/Makefile", "test:\n\ttrue\n")
    project.write("a b/pyproject.toml", "")
    project.write("docs/Makefile", "test:\n\ttrue\n")
    found = [nearest_test_command(project.root, project.root / each) for each in ("a b/c", "docs")]
    assert found == ["cd './a b' && make test", "make test"]


async def test_a_race_with_no_test_command_asks_for_one(project, script):
    project.commit()
    async with project.open(script, preflight_card=True, yes=True) as user:
        await user.client.submit("/race make it right")
        card = await choose(user, "Use this test command", "true")
        assert "Start" not in [each["label"] for each in card["options"]]
        await choose(user, "Start")
        await choose(user, "None of them")
        run = await user.finish()
    assert sorted(each["attempt"] for each in run.of("check") if "branch" in each) == list("ABC")
    assert run.result["resumable"] is False
