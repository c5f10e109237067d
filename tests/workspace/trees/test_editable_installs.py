"""A copy's tests must import the copy's code, however the original is installed."""

import os
import subprocess
import venv

import pytest

from oceancode.workspace.local.copies import Copies
from oceancode.workspace.place import Place

# The shape of what setuptools and hatchling install for a layout that a plain path cannot express.
FINDER = """
import importlib.util, sys
{name} = {{"shop": {package!r}}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in {name}:
            return importlib.util.spec_from_file_location(name, {name}[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""
SHOW = "import shop.price, dependency; print(shop.price.WHERE)"


def install(repo, environment, style):
    repo.write("src/shop/__init__.py", "")
    repo.write("src/shop/price.py", "WHERE = 'original'")
    venv.create(environment.root, symlinks=True)
    site = next(environment.root.glob("lib/*/site-packages"))
    (site / "dependency.py").touch()
    if style == "pth":
        (site / "shop.pth").write_text(f"{repo / 'src'}\n")
    else:
        module, name = {
            "setuptools": ("__editable___shop_finder", "MAPPING"),
            "other finder": ("_editable_impl_shop", "_redirections"),
        }[style]
        (site / f"{module}.py").write_text(FINDER.format(name=name, package=str(repo / "src/shop")))
        (site / "shop.pth").write_text(f"import {module}\n")
    return site


def shell(place, command):
    env = {**os.environ, **place.env, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, shell=True, cwd=place.cwd, env=env, capture_output=True)
    return (done.stdout + done.stderr).decode().strip()


async def changed_copy(origin, text):
    place = (await Copies(origin, "key").open("a")).place
    (place.root / "src/shop/price.py").write_text(f"WHERE = {text!r}")
    return place


@pytest.mark.parametrize("style", ["pth", "setuptools", "other finder"])
@pytest.mark.parametrize("inside", [True, False], ids=["inside", "elsewhere"])
async def test_an_active_environment(repo, at, tmp_path, monkeypatch, style, inside):
    environment = at(repo / ".venv" if inside else tmp_path / "venv")
    install(repo, environment, style)
    monkeypatch.setenv("PATH", f"{environment / 'bin'}:{os.environ['PATH']}")
    origin = Place(repo.root, repo.root)
    place = await changed_copy(origin, "copy")
    assert shell(origin, f"python -c '{SHOW}'") == "original"
    assert shell(place, f"python -c '{SHOW}'") == "copy"
    assert shell(place, f"'{environment / 'bin/python'}' -c '{SHOW}'") == "copy"
    assert shell(await changed_copy(place, "inner"), f"python -c '{SHOW}'") == "inner"
    (place.root / "src/shop/price.py").unlink()
    assert "No module named 'shop.price'" in shell(place, f"python -c '{SHOW}'")


async def test_an_environment_inside_the_project_moves_with_it(at, tmp_path):
    repo = at(tmp_path / "shop")
    repo.git("init", "-q")
    environment = at(repo / "env")
    install(repo, environment, "pth")
    environment.write(".gitignore", "*")
    environment.write("bin/show", f"#!{environment / 'bin/python'}\n{SHOW}\n")
    (environment / "bin/show").chmod(0o755)
    place = await changed_copy(Place(repo.root, repo.root), "copy")
    assert shell(place, "PYTHONPATH= env/bin/show") == "copy"
    assert shell(place, ". env/bin/activate && command -v python") == f"{place.root}/env/bin/python"
    assert shell(Place(repo.root, repo.root), "env/bin/show") == "original"


async def test_the_users_pythonpath_and_sitecustomize_still_work(repo, at, tmp_path, monkeypatch):
    environment = at(tmp_path / "venv")
    install(repo, environment, "pth")
    at(tmp_path / "extra").write("sitecustomize.py", "print('theirs')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "extra"))
    place = await changed_copy(Place(repo.root, repo.root), "copy")
    assert shell(place, f"{environment / 'bin/python'} -c '{SHOW}'") == "theirs\ncopy"


@pytest.mark.parametrize("quote", ["", '"', "'"])
async def test_scripts_work_in_a_copy_whose_path_has_a_space(at, tmp_path, quote):
    repo = at(tmp_path / "shop")
    environment = at(repo / ".venv")
    install(repo, environment, "pth")
    home, python = (f"{quote}{environment / part}{quote}" for part in ("", "bin/python"))
    environment.write("bin/activate", f'export VIRTUAL_ENV={home}\nPATH="$VIRTUAL_ENV/bin:$PATH"\n')
    environment.write("bin/show", f"#!/bin/sh\n'''exec' {python} \"$0\"\n' '''\n{SHOW}\n")
    (environment / "bin/show").chmod(0o755)
    place = await changed_copy(Place(repo.root, repo.root), "copy")
    assert " " in str(place.root)
    assert shell(place, ". .venv/bin/activate && PYTHONPATH= show") == "copy"


async def test_a_command_that_sets_its_own_pythonpath(repo, at, tmp_path, monkeypatch):
    environment = at(tmp_path / "venv")
    install(repo, environment, "pth")
    environment.write("bin/show", f"#!{environment / 'bin/python'}\nimport helper; {SHOW}\n")
    (environment / "bin/show").chmod(0o755)
    repo.write("tests/helper.py", "")
    monkeypatch.setenv("PATH", f"{environment / 'bin'}:{os.environ['PATH']}")
    place = await changed_copy(Place(repo.root, repo.root), "copy")
    assert shell(place, f"PYTHONPATH=tests show; PYTHONPATH= python -c '{SHOW}'") == "copy\ncopy"
    assert shell(await changed_copy(place, "inner"), "PYTHONPATH=tests show") == "inner"
