"""Jev, against a server of our own on loopback, with the official SDK as the reference."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import typesafe_sdk
from typesafe_sdk._schemas.models import SystemOneRequest, SystemOneResponse

from oceancode.testing import FastClock, call

KEY = "ts-secret-key-123"
PRICE = 0.042 / 1e6
BY_THE_RULES = "auto → solo · rules: short task"


def answer(choice="pair", confidence=0.82, **others):
    picked = {"type": "choice", "choice": choice, "confidence": confidence}
    return {
        "model": "jev-1.14.0",
        "answers": {"mode": {**picked, "probabilities": {"pair": 0.85, "solo": 0.15}}},
        "usage": {"input_tokens": 500, "output_tokens": 20},
        **others,
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append((self.path, self.headers, body))
        server.asked.set()
        if server.reply == "hang":
            server.over.wait()
        if server.reply in ("hang", "drop"):
            return
        content = server.reply if type(server.reply) is bytes else json.dumps(server.reply).encode()
        self.send_response(server.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def jev(project, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.reply = [], 200, answer()
        server.asked, server.over = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("TYPESAFE_BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("TYPESAFE_API_KEY", f"{KEY}\n")
        monkeypatch.delenv("TYPESAFE_DEFAULT_MODEL", raising=False)
        yield server
        server.over.set()
        server.shutdown()


async def auto(project, prompt="fix it", script=("Done.",), **flags):
    """On a clock that stands still, so that a loaded machine cannot make Jev late."""
    return (await project.run(prompt, script, mode="auto", clock=FastClock(), **flags)).result


async def test_its_pick_runs_and_is_paid_for(project, jev):
    project.write(".oceancode/modes/mine.jsonc", '{"flow": "lead", "pick_for": "my chores"}')
    project.write(".oceancode/modes/mute.jsonc", '{"flow": "lead"}')
    result = await auto(project)
    assert (result["mode"], result["badge"]) == ("pair", "auto → pair · Jev 0.82")
    assert result["spend"]["picker"] == pytest.approx(500 * PRICE)
    [(_, _, body)] = jev.requests
    options = body["questions"]["mode"]["criteria"]
    assert body["state"] == {"prompt": "fix it"}
    assert (options["mine"], options["mute"]) == ("my chores", None)
    assert not {"auto", "race", "pipeline"} & options.keys()


@pytest.mark.parametrize("model", ["", "jev-1.14.0"])
async def test_the_sdk_sends_the_same_request_and_reads_the_same_answer(
    model, project, jev, monkeypatch
):
    monkeypatch.setenv("TYPESAFE_DEFAULT_MODEL", model)
    result = await auto(project, "naïve “fix” 修正")
    path, headers, body = jev.requests[0]
    SystemOneRequest.model_validate(body)
    SystemOneResponse.model_validate(jev.reply)

    ours = body["questions"]["mode"]
    question = typesafe_sdk.Choice(instructions=ours["instructions"], criteria=ours["criteria"])
    with typesafe_sdk.TypeSafeClient() as sdk:
        read = sdk.system_one(state={"prompt": "naïve “fix” 修正"}, questions={"mode": question})
    sdk_path, sdk_headers, sdk_body = jev.requests[1]
    assert (path, body) == (sdk_path, sdk_body)
    for name in ("authorization", "content-type", "accept"):
        assert headers[name] == sdk_headers[name]
    choice = read.answers["mode"]
    assert result["badge"] == f"auto → {choice.choice} · Jev {choice.confidence:.2f}"
    assert result["spend"]["picker"] == pytest.approx(read.usage.input_tokens * PRICE)


@pytest.mark.parametrize(
    ("confidence", "least", "badge"),
    [
        (0.6, None, "auto → pair · Jev 0.60"),
        (1, None, "auto → pair · Jev 1.00"),
        (0.599, None, BY_THE_RULES),
        (0.82, 0.9, BY_THE_RULES),
    ],
)
async def test_an_unsure_pick_falls_to_the_rules_quietly(confidence, least, badge, project, jev):
    jev.reply = answer(confidence=confidence)
    project.configure(auto={"min_confidence": least} if least else {})
    result = await auto(project)
    assert (result["badge"], result["warnings"]) == (badge, [])
    assert result["spend"]["picker"] > 0


@pytest.mark.parametrize(
    ("status", "reply", "words"),
    [
        (200, answer("swarm"), '"swarm" is not a mode that can run here'),
        (200, answer("race"), '"race" is not a mode'),
        (200, answer("auto"), '"auto" is not a mode'),
        (200, answer(confidence=float("nan")), "holds no choice"),
        (200, answer(confidence=82), "holds no choice"),
        (200, answer(confidence="high"), "holds no choice"),
        (200, answer(["pair"]), "holds no choice"),
        (200, answer(answers=[], usage={"input_tokens": -9, "output_tokens": 0}), "no choice"),
        (200, b"<html>Sign in</html>", "holds no choice"),
        (200, "drop", "was dropped"),
        (401, {"error": {"message": f"bad key {KEY}"}}, "[key hidden]); check TYPESAFE_API_KEY"),
        (422, {"detail": [{"loc": ["body"], "msg": "Field required"}]}, "422 (Field required)"),
        (529, b"", "answered 529"),
    ],
)
async def test_a_wrong_answer_falls_to_the_rules(status, reply, words, project, jev):
    jev.status, jev.reply = status, reply
    result = await auto(project)
    assert (result["reason"], result["badge"], len(jev.requests)) == ("done", BY_THE_RULES, 1)
    [warning] = result["warnings"]
    assert warning.startswith("the picker jev was passed over: ")
    assert words in warning
    assert (result["spend"].get("picker", 0) > 0) == (status == 200)


async def test_a_server_that_is_down_falls_to_the_rules(project, jev):
    jev.shutdown()
    jev.server_close()
    result = await auto(project)
    assert result["badge"] == BY_THE_RULES
    assert "cannot reach http://127.0.0.1" in result["warnings"][0]


async def test_after_two_seconds_the_rules_pick_and_the_request_is_still_booked(project, jev):
    jev.reply, clock = "hang", FastClock()
    async with project.open(["Done."], mode="auto", clock=clock) as user:
        user.prompt("fix it")
        assert await asyncio.to_thread(jev.asked.wait, 60)
        await clock.advance(1.9)
        assert not user.requests
        await clock.advance(0.2)
        result = (await user.finish()).result
    assert result["badge"] == BY_THE_RULES
    assert result["warnings"] == ["the picker jev was passed over: it gave no answer within 2 s"]
    assert result["spend"]["picker"] > 0


@pytest.mark.parametrize(
    "settings", [None, {"auto": {"pickers": ["rules"]}}, {"plugins": {"disabled": ["picker-jev"]}}]
)
async def test_with_no_key_or_swapped_out_nothing_is_sent(settings, project, jev, monkeypatch):
    project.configure(**settings) if settings else monkeypatch.setenv("TYPESAFE_API_KEY", " ")
    result = await auto(project)
    assert (result["badge"], result["warnings"], jev.requests) == (BY_THE_RULES, [], [])


async def test_it_is_not_asked_if_that_could_pass_the_cap(project, jev):
    result = await auto(project, max_cost=0.00001)
    assert (result["reason"], result["cost"], jev.requests) == ("budget-exceeded", 0, [])


async def test_a_long_prompt_is_cut_and_keys_stay_here(project, jev):
    jev.reply, script = answer("solo"), [call("bash", command="env"), "Done."]
    run = await project.run(
        f"start {KEY} {'x' * 50_000} end", script, mode="auto", yes=True, clock=FastClock()
    )
    sent = jev.requests[0][2]["state"]["prompt"]
    assert (sent[:18], sent[-4:]) == ("start [key hidden]", " end")
    assert len(sent) < 6100
    environment = run.of("tool_result")[0]["text"]
    assert "TYPESAFE_BASE_URL" in environment
    assert "TYPESAFE_API_KEY" not in environment
