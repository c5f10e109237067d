import re

import pytest

from oceancode.testing import call


@pytest.mark.parametrize("padding", [0, 5000])
async def test_a_workflows_agents_can_read_all_of_an_earlier_prompt(project, padding):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        pointer = re.search(r"It is whole in (.*)\.]", seen.task)
        return call("read", path=pointer[1]) if pointer and not seen.results else "Done."

    project.commit()
    filler = "word\n" * (padding // 5)
    await project.run(f"{filler}Leave billing alone.\n{filler}", ["Noted."])
    run = await project.run("Do it", script, mode="goal", resume="last")
    worker = [seen for seen in run.requests if "verdict" not in seen.tools]
    assert len(worker) == (2 if padding else 1)
    assert "Leave billing alone." in worker[-1].last
