"""What Tab offers, and that the scripts work in the real shells."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from oceancode.cli.root import SUBCOMMANDS, oceancode

IN_SHELL = {
    "bash": """eval "$(oceancode completion bash)"; complete -p oceancode >/dev/null || exit
        COMP_WORDS=(oceancode --mode p) COMP_CWORD=2; _oceancode_completion oceancode
        printf '%s\\n' "${COMPREPLY[@]}" """,
    # Only the line editor may add matches, so the function that would add them prints them.
    "zsh": """autoload -U compinit; compinit -u -D; eval "$(oceancode completion zsh)"
        _describe() { print -l ${(P)3} }; words=(oceancode --mode p) CURRENT=3
        $_comps[oceancode]; true""",
    "fish": "oceancode completion fish | source; complete --do-complete 'oceancode --mode p'",
}


def offers(line):
    *words, typed = line.split(" ")
    items = ShellComplete(oceancode, {}, "oceancode", "").get_completions(words, typed)
    return [item.value for item in items]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [*SUBCOMMANDS, "acp", "batch", "mcp", "review"]),
        ("mod", ["modes", "models"]),
        ("fix mod", []),
        ("-p mod", []),
        ("--max-c", ["--max-cost"]),
        ("--agent p", ["plan"]),
        ("--mode p", ["pair", "pipeline"]),
        ("-p --model deepseek/deepseek-f", ["deepseek/deepseek-flash"]),
        ("sessions rep", ["report"]),
        ("modes show g", ["goal"]),
        ("trust --r", ["--revoke"]),
        ("completion z", ["zsh"]),
        ("--resume ", []),
    ],
)
def test_what_is_offered(line, expected, ocean):
    assert offers(line) == expected


def test_ones_own_sessions_models_and_modes_are_offered_if_they_are_plain_words(
    project, ocean, work
):
    session = work("go")["session"]
    project.write("oceancode.json", json.dumps({"models": {"ollama/q:7b": {}, "ollama/q;x": {}}}))
    for name in ("mine", "mine$(date)", "mine *"):
        project.write(f".oceancode/modes/{name}.jsonc", '{"flow": "lead"}')
    assert offers("--resume ") == offers("sessions delete ") == ["last", session]
    assert offers("--model ollama/q") == ["ollama/q:7b"]
    assert offers("--mode mi") == ["mine"]


def test_broken_settings_mean_no_offer_and_no_noise(project, ocean, capsys):
    project.write("oceancode.json", "{")
    assert offers("--mode ") == offers("--model ") == []
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("shell", IN_SHELL)
def test_in_a_real_shell(shell, project):
    if not shutil.which(shell) or (shell, sys.platform) == ("bash", "darwin"):
        pytest.skip(f"no recent {shell} is installed")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    said = subprocess.check_output(
        [shell, "-c", IN_SHELL[shell]],
        cwd=project.root,
        env={**os.environ, "PATH": path},
        text=True,
    )
    about = "" if shell == "bash" else "spec, approval, build, review"
    assert said.startswith("pair")
    assert said.splitlines()[1].replace(":", "").replace("\t", "") == f"pipeline{about}"
