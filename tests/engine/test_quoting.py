"""What the user sent, reports and instructions outlive a cut, or are pointed to."""

import io
import itertools
import random
import re
from pathlib import Path

import pytest
from PIL import Image as Pillow

from oceancode import Image, ModelInfo, Price, ProviderError, ToolOutput, ToolSpec, hookimpl
from oceancode.testing import Reply, ScriptedModel, call

DIFF = "".join(f"+line {n:06} of a change that is to be reviewed in full\n" for n in range(18_500))
PROMPT = f"Review this\n\n{DIFF}".strip()
SAVED = r"/\S+/output/[\w.-]+\.txt"
REPORT = "\n".join(f"Finding {n}: something worth knowing." for n in range(80))


class Emit:
    async def run(self, ctx, arguments):
        text = f"{arguments['n']} {'filler ' * (arguments['size'] // 7)}end-{arguments['n']}"
        return ToolOutput(text, keep=arguments.get("keep"))

    @hookimpl
    def oceancode_tools(self):
        return [ToolSpec("emit", Emit)]


PLUGINS = {"emit": Emit()}
FOLDED = pytest.param(14, 6000, id="folded")
DROPPED = pytest.param(200, 300, id="dropped")


def work(steps, size):
    return [call("emit", n=n, size=size) for n in range(steps)]


def playing(*lines, window=200_000, **info):
    lines = itertools.chain(lines, itertools.repeat("Done."))
    return ScriptedModel(
        lambda seen: next(lines) if seen.tools else "A summary.",
        ModelInfo(window, 8000, Price(1, 5), **info),
    )


def pointed_to(seen):
    return Path(re.search(SAVED, seen.text)[0])


def images(seen):
    return [part for each in seen.messages for part in each.parts if isinstance(part, Image)]


def picture(project):
    Pillow.new("RGB", (8, 8), "red").save(data := io.BytesIO(), "PNG")
    return str(project.write("shot.png", data.getvalue()))


@pytest.mark.parametrize(("steps", "size"), [FOLDED, DROPPED])
async def test_a_megabyte_that_fits_stays_whole_through_cuts_and_a_resume(project, steps, size):
    project.configure(tideline={"tokens": 16_000})
    run = await project.run(PROMPT, playing(*work(steps, size), window=10**6), plugins=PLUGINS)
    later = await project.run("And?", playing(window=10**6), plugins=PLUGINS, resume="last")
    assert 0 < len(run.of("cut")) < 6
    assert all(PROMPT in seen.text for seen in (*run.requests, *later.requests) if seen.tools)
    assert max(len(seen.text) for seen in run.requests) < len(PROMPT) + 16_000 * 4
    assert run.result["warnings"] == later.result["warnings"] == []


async def test_one_that_does_not_fit_goes_to_a_file_that_is_read_unasked(project):
    def script(seen):
        return "Done." if seen.results else call("read", path=str(pointed_to(seen)), offset=9000)

    run = await project.run(PROMPT, script)
    first, [warning] = run.requests[0], run.result["warnings"]
    assert pointed_to(first).read_text() == PROMPT
    assert str(pointed_to(first)) in warning
    assert first.task.startswith("Review this") and len(first.task) < 10_000
    assert "+line 009000" in run.requests[1].last


async def test_the_pointer_outlives_later_cuts(project):
    project.configure(tideline={"tokens": 16_000})
    run = await project.run(PROMPT, playing(*work(400, 300)), plugins=PLUGINS)
    assert len(run.of("cut")) > 2
    assert pointed_to(run.requests[-1]).read_text() == PROMPT


async def test_an_overflow_moves_it_to_a_file_too(project):
    model = ScriptedModel(
        lambda seen: Reply(fault="overflow") if len(seen.text) > 400_000 else "Done.",
        ModelInfo(10**6, 8000, Price(1, 5)),
    )
    run = await project.run(PROMPT, model)
    assert (run.result["reason"], len(run.requests)) == ("done", 2)
    assert pointed_to(run.requests[-1]).read_text() == PROMPT
    assert any("too long to keep" in each for each in run.result["warnings"])


@pytest.mark.parametrize("helps", [True, False])
async def test_a_shorter_try_after_an_unknown_refusal_warns_only_if_it_is_kept(project, helps):
    prompt = DIFF[:30_000].strip()

    class Refusing(ScriptedModel):
        async def stream(self, request):
            if not helps or len(request.messages[0].text) > 12_000:
                raise ProviderError("invalid", "No.")
            async for part in super().stream(request):
                yield part

    run = await project.run(prompt, Refusing(["Done."]))
    assert any("too long to keep" in each for each in run.result["warnings"]) == helps
    assert [pointed_to(seen).read_text() for seen in run.requests] == [prompt] * helps


async def test_a_cut_that_the_user_asks_for_frees_the_room_of_a_long_paste(project):
    async with project.open(playing(window=10**6)) as user:
        user.prompt(PROMPT)
        await user.finish()
        user.send({"type": "cut"})
        user.prompt("Next")
        await user.finish()
    assert len(user.requests[-1].text) < 10_000
    assert pointed_to(user.requests[-1]).read_text() == PROMPT


async def test_a_new_paste_takes_the_place_of_an_old_one(project):
    old, new = DIFF[:300_000].strip(), DIFF[-300_000:].strip()
    await project.run(old, playing())
    run = await project.run(new, playing(), resume="last")
    assert new in run.requests[-1].text
    assert pointed_to(run.requests[-1]).read_text() == old


async def test_a_goals_worker_is_pointed_to_the_file(project):
    run = await project.run(PROMPT, lambda _: "Done.", mode="goal", yes=True, max_steps=1)
    assert PROMPT in pointed_to(run.requests[0]).read_text()


@pytest.mark.parametrize("seed", range(4))
async def test_every_prompt_is_in_the_context_or_in_a_file_that_it_names(project, seed):
    chance, prompts, warnings = random.Random(seed), [], []
    model = ScriptedModel(
        lambda seen: "Noted. " * chance.choice([1, 1500]) if seen.tools else "A summary.",
        ModelInfo(24_000, 4000, Price(1, 5)),
    )
    async with project.open(model) as user:
        for n in range(40):
            length = chance.choice([5, 500, 2000, 4000, 20_000, 90_000])
            prompts.append(f"<{n}>{chance.choice('aé水') * length}</{n}>")
            user.prompt(prompts[-1])
            warnings += (await user.finish()).result["warnings"]
            shown = user.requests[-1].text
            files = set(re.findall(SAVED, shown))
            reachable = shown + "".join(Path(each).read_text() for each in files)
            further = set(re.findall(SAVED, reachable))
            reachable += "".join(Path(each).read_text() for each in further)
            assert all(each in reachable for each in prompts)
            assert all(any(file in each for each in warnings) for file in files)
            assert len(shown.encode()) < 24_000 * 0.85 * 3.6


@pytest.mark.parametrize(("steps", "size"), [FOLDED, DROPPED])
async def test_the_users_image_outlives_a_cut(project, steps, size):
    project.configure(tideline={"tokens": 20_000})
    async with project.open(playing(*work(steps, size)), plugins=PLUGINS) as user:
        user.send({"type": "prompt", "text": "Match this", "images": [picture(project)]})
        run = await user.finish()
    assert run.of("cut")
    assert len(images(run.requests[-1])) == 1


async def test_an_image_that_the_model_cannot_see_gets_a_warning_once(project):
    async with project.open(playing(image_edge=0)) as user:
        user.send({"type": "prompt", "text": "Match this", "images": [picture(project)]})
        first = (await user.finish()).result
        user.prompt("Go on then")
        second = (await user.finish()).result
    assert "cannot see images" in first["warnings"][0]
    assert second["warnings"] == []


@pytest.mark.parametrize(("steps", "size"), [FOLDED, DROPPED])
@pytest.mark.parametrize("way", ["foreground", "background", "workflow"])
async def test_a_report_outlives_a_cut(project, way, steps, size):
    project.configure(tideline={"tokens": 16_000})
    agents = {"scout": {"role": "research", "prompt": "Look."}}
    start = {
        "foreground": call("agent", task="Scout"),
        "background": call("agent", task="Scout", background=True),
        "workflow": call("workflow", task="Scout", agents=agents, steps=[{"run": "scout"}]),
    }
    lines = itertools.chain(work(steps, size), ["Done."])

    def script(seen):
        if not seen.tools:
            return "A summary."
        if seen.task.startswith("Scout"):
            return REPORT
        if seen.text == "Go":
            return start[way]
        return next(lines) if "Finding 0" in seen.text else "Waiting."

    run = await project.run("Go", script, plugins=PLUGINS, mode="orchestrate")
    assert run.of("cut")
    assert run.requests[-1].text.count(REPORT) == 1


async def test_a_74_kb_skill_arrives_whole_and_stays_once(project):
    body = "\n".join(f"Rule {n:04}: do this part with care, always." for n in range(1805))
    project.write(".oceancode/skills/big/SKILL.md", f"---\ndescription: Big\n---\n{body}")
    load = call("skill", name="big")
    run = await project.run("Go", playing(load, load, *work(40, 30_000)), plugins=PLUGINS)
    assert (len(body) > 74_000, len(run.of("cut")) > 2) == (True, True)
    assert all(body in seen.text for seen in run.requests[1:] if seen.tools)
    assert run.requests[-1].text.count(body) == 1


async def test_what_is_kept_has_a_bounded_share_and_instructions_come_first(project):
    project.configure(tideline={"tokens": 16_000})
    rules = call("emit", n="rules", size=5000, keep="instructions")
    reports = [call("emit", n=f"report{n}", size=3000, keep="report") for n in range(60)]
    run = await project.run("Go", playing(rules, *reports, *work(100, 300)), plugins=PLUGINS)
    last = run.requests[-1].text
    assert max(event["tokens"]["input"] for event in run.of("spend")) < 16_000
    assert len(run.of("cut")) < 20
    assert all(each in last for each in ("end-rules", "end-report59", "No room was left for"))


async def test_a_long_result_is_cut_around_its_failure(project):
    class Noisy:
        async def run(self, ctx, arguments):
            passes = "".join(f"PASS test_{n}\n" for n in range(9000))
            return f"{passes}FAIL test_refund: expected 3, got 4\n{passes}"

        @hookimpl
        def oceancode_tools(self):
            return [ToolSpec("noisy", Noisy)]

    run = await project.run("Go", [call("noisy"), "Done."], plugins={"noisy": Noisy()})
    shown = run.requests[-1].last
    assert ("FAIL test_refund" in shown, len(shown) < 61_000) == (True, True)
