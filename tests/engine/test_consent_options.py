"""The answers of a permission card say what they cover."""

import pytest

from oceancode.testing import call

LONG = f"../{'folder/' * 12}[a].txt"


@pytest.mark.parametrize(
    ("step", "scope"),
    [
        (call("bash", command="python - <<'EOF'\nprint(1)\nEOF"), ": only this exact command"),
        (call("bash", command=f"rm {'a' * 80}"), ": only this exact command"),
        (call("bash", command="rm *.o"), ": exactly `rm *.o`"),
        (call("bash", command="make all && git commit -m x"), ": make all*, git commit*"),
        (call("write", path=LONG, content=""), "/folder/[a].txt"),
    ],
)
async def test_the_wider_answers_name_their_reach(project, step, scope):
    async with project.open([step, "ok"], access="ask") as user:
        user.prompt("go")
        card = await user.answer(3)
        await user.finish()
    assert [each["label"].endswith(scope) for each in card["options"]] == [False, True, True, False]
