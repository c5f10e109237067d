import pytest

from oceancode.testing import call


@pytest.fixture(autouse=True)
def committed(project):
    project.write("calc.py", "def add(a, b):\n    return a + b\n")
    project.commit()


@pytest.fixture
def changed(project, committed):
    project.write("calc.py", "def add(a, b):\n    return a - b\n")


@pytest.fixture
def review(project):
    """Runs `/review` with sceptics that find nothing."""

    async def review(base="", **options):
        return await project.run(
            f"/review {base}", lambda _: call("verdict", passed=True), **options
        )

    return review
