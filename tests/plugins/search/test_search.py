import pytest

from oceancode import ModelInfo, Price, Source, Usage
from oceancode.testing import Reply, ScriptedModel, call
from oceancode.testing.server import ScriptedServer

PAGES = [Source("https://docs.example.com/new", "What is new"), Source("https://b.example/", "B")]
FOUND = Reply("It is 4.2.", sources=PAGES, usage=Usage(1000, 100))
SEARCH = call("search", query="latest version")


def searcher(*script):
    return ScriptedModel(script, ModelInfo(price=Price(1, 5, search=0.01), searches=True))


@pytest.mark.parametrize(
    ("wire", "cost"), [("anthropic", 0.016), ("openai", 0.013), ("gemini", 0.0185)]
)
async def test_a_search_is_a_side_request_on_the_ledger(project, monkeypatch, wire, cost):
    project.configure(permissions={"fetch": {"web-search": "allow"}})
    with ScriptedServer([SEARCH, FOUND, "Done."]) as server:
        for name, value in server.env(wire).items():
            monkeypatch.setenv(name, value)
        run = await project.run("A private task", model=server.model(wire), max_cost=50)
    first, side, last = server.requests
    assert [seen.may_search for seen in server.requests] == [False, True, False]
    assert ("search" in first.tools, side.text, side.tools) == (True, "latest version", [])
    assert last.last.splitlines()[:4] == [
        "It is 4.2.",
        "",
        "Sources:",
        "- What is new https://docs.example.com/new",
    ]
    assert (run.result["steps"], run.result["spend"]["search"]) == (2, pytest.approx(cost))
    assert not server.rejections


async def test_a_model_with_no_search_is_not_offered_one(project):
    assert "search" not in (await project.run("go", ["Hi"])).requests[0].tools


async def test_the_user_is_asked_once_and_sees_the_query(project):
    async with project.open(searcher(SEARCH, FOUND, SEARCH, FOUND, "Done.")) as session:
        session.prompt("go")
        card = await session.answer(1)
        run = await session.finish()
    assert (card["body"], len(run.of("ask")), run.result["text"]) == ("latest version", 1, "Done.")


@pytest.mark.parametrize(("rule", "yes"), [("ask", False), ("deny", True)])
async def test_nothing_is_searched_against_the_fetch_rules(project, rule, yes):
    project.configure(permissions={"fetch": rule})
    run = await project.run("go", searcher(SEARCH, "Done."), yes=yes)
    assert run.requests[1].results[0].is_error


@pytest.mark.parametrize(
    "page", [Source("https://b.example/x", "B"), Source("https://links.example/1", "b.example")]
)
async def test_nothing_of_a_denied_site_reaches_the_model(project, page):
    project.configure(permissions={"fetch": {"b.example": "deny"}})
    found = Reply("It is 4.2.", sources=[PAGES[0], page])
    run = await project.run("go", searcher(SEARCH, found, "Done."), yes=True)
    said = run.requests[-1].last
    assert ("docs.example.com" in said, page.url in said, "4.2" in said) == (True, False, False)


@pytest.mark.parametrize(
    ("reply", "words"), [("From memory.", "made no search"), (Reply(fault="no-credit"), "failed")]
)
async def test_a_search_that_fails_does_not_end_the_run(project, reply, words):
    run = await project.run("go", searcher(SEARCH, reply, "Done."), yes=True)
    assert (words in run.requests[-1].last, run.result["reason"]) == (True, "done")


async def test_a_search_that_the_cap_cannot_cover_is_not_made(project):
    run = await project.run("go", searcher(SEARCH, "Done."), yes=True, max_cost=0.1)
    assert ("money cap" in run.requests[-1].last, run.result["reason"]) == (True, "done")


@pytest.mark.parametrize("cap", [0.15, 0.3, 0.6, 1])
async def test_a_search_whose_pages_fill_the_window_stays_under_the_cap(project, cap):
    def answer(seen):
        if seen.may_search:
            return Reply("4.2", sources=PAGES, usage=Usage(128_000, 100, searches=20))
        return "Done." if seen.results else SEARCH

    info = ModelInfo(price=Price(1, 5, search=0.01), searches=True)
    run = await project.run("go", ScriptedModel(answer, info), yes=True, max_cost=cap)
    assert run.result["cost"] <= cap
    assert ("search" in run.result["spend"]) == (cap == 1)
