import json


async def test_the_system_prompt_and_tools_fit_8_kb_in_model_mode(wired, wire):
    async with wired(wire, ["Hi"]) as run:
        await run.prompt("Go")
    [seen] = run.server.requests
    own_words, _, facts = seen.system.replace(str(run.root), "").rpartition("\n\nDate: ")
    assert facts
    tools = json.dumps(seen.body["tools"], separators=(",", ":"))
    assert len(f"{own_words}{tools}".encode()) <= 8000
