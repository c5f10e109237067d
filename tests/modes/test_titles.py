"""How a workflow presents itself: its agents' titles, and the models in its picture."""

import json

from oceancode.testing import call

TASK = "make the answer right"


def titles(run):
    return [each["title"] for each in run.of("agent_started")]


def drawn(picture):
    return "\n".join("".join(text for text, _ in line) for line in picture)


async def test_goal_numbers_its_agents_and_repeats_no_prompt(project, cast):
    project.configure(roles={"judge": {"model": "scripted/second", "effort": "low"}})
    worker = [call("write", path="a", content="1"), "Done.", call("bash", command="touch b"), "Ok."]
    sceptic = [cast.verdict("b is missing")] * 3 + [cast.verdict()] * 3
    async with project.open(cast(worker=worker, sceptic=sceptic), mode="goal") as session:
        session.send({"type": "choose", "choices": {"access": "ask", "effort": "high"}})
        session.prompt(TASK)
        while "touch b" not in (card := await session.answer(0))["body"]:
            pass
        run = await session.finish()
    assert titles(run) == [
        f"{who} (pass {number})"
        for number in (1, 2)
        for who in ("worker", "sceptic 1 of 3", "sceptic 2 of 3", "sceptic 3 of 3")
    ]
    assert card["title"] == "Allow worker (pass 2) to run a command?"
    assert {e["row"]["title"] for e in run.of("row")} == {"Goal", *titles(run)}
    picture = drawn(run.of("workflow_picture")[-1]["picture"])
    for part in ("code · high", "judge · low", " second ", "↺ pass 2 of 10"):
        assert part in picture


async def test_a_workflow_that_a_model_writes_tells_every_agent_apart(project, cast):
    project.write("a.txt", "a")
    project.commit()
    long = "Find every caller of the parser, and say which of them pass a file"
    judged = {"check": "judge", "agent": "critic"}
    steps = [
        {"run": "plan"},
        {"branches": [[{"run": "scout", "prompt": long}], [{"run": "scout", "id": "docs"}]]},
        {"branches": [[{"run": "web"}], [{"run": "api"}]]},
        {"run": "plan"},
        {
            "times": 2,
            "copy": True,
            "steps": [{"loop": [{"run": "try"}], "until": [judged], "max": 1}],
        },
        {"check": "judge", "agent": "ranker", "rank": True},
    ]
    names = ("plan", "scout", "web", "api", "try", "critic", "ranker")
    agents = {name: {"prompt": f"[[{name}]]"} for name in names}
    parts = dict.fromkeys(names, "Seen.") | {
        "critic": cast.verdict(),
        "ranker": cast.verdict(ranking=[2, 1]),
    }
    lead = [call("workflow", task=TASK, agents=agents, steps=steps), "Done."]
    run = await project.run("go", cast(lead=lead, **parts), yes=True)
    assert sorted(titles(run)) == [
        "api (branch 2)",
        "critic A (pass 1)",
        "critic B (pass 1)",
        "plan (round 2)",
        "plan (step 1)",
        "ranker (step 6)",
        "scout 1 of 2: Find every caller of the parser, and say which…",
        "scout 2 of 2: docs",
        "try A (pass 1)",
        "try B (pass 1)",
        "web (branch 1)",
    ]
    in_branches = {e["branch"]: e["summary"] for e in run.of("check") if "branch" in e}
    assert in_branches == {"1": "attempt A", "2": "attempt B"}


async def test_pairs_builder_is_known_by_its_latest_task(project, cast):
    lead = [call("agent", task="Add the flag"), call("agent", task="Now test it"), "Done."]
    run = await project.run("go", cast(lead=lead, builder="Built."), mode="pair")
    assert titles(run) == ["builder (task 1): Add the flag", "builder (task 2): Now test it"]


async def test_the_pictures_show_what_is_in_force_and_log_nothing(project):
    roles = {"research": {"model": "scripted/claude-small-4-20270101", "effort": "low"}}
    project.configure(roles=roles, subagent={"max_at_once": 2})
    async with project.open([]) as session:
        session.send({"type": "choose", "choices": {"model": "scripted/mine"}})
        modes = await session.client.query("modes", width=80)
        pictures = {each["id"]: drawn(each["picture"]) for each in modes}
        assert "warning" not in json.dumps(list(session.client.history(10**9)))
    roles["research"]["model"] = roles["research"]["model"].replace("scripted", "openai-compatible")
    project.configure(roles=roles)
    shown = project.cli("modes", "show", "delegate").stdout
    for picture in (pictures["delegate"], shown):
        for part in ("helper ×1–2", " small-4 ", "research · low"):
            assert part in picture
    assert " mine " in pictures["solo"] and "at once: 2" in shown
    assert "other-family" not in pictures["orchestrate"]
    pipeline = next(each for each in modes if each["id"] == "pipeline")
    assert "↺ ≤3 passes" in pictures["pipeline"] and "up to 3 passes" in pipeline["description"]
