"""`--allow` and its variable."""

import re
import shlex

import click
import pytest

from oceancode import run_options
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer


@click.command()
@run_options
def rules(launch):
    return launch.allow


def test_each_rule_is_mended_and_kept_once(project):
    typed = ["bash:git commit*", "Fetch: domain:x.test", "Bash(make:*)", "bash:make *", "mcp:a"]
    assert rules.main([f"--allow={each}" for each in typed], standalone_mode=False) == [
        ("bash", "git commit*"),
        ("fetch", "x.test"),
        ("bash", "make *"),
        ("mcp", "a"),
    ]


def test_the_variable_has_one_rule_a_line_and_the_flag_wins(ocean, monkeypatch):
    monkeypatch.setenv("OCEANCODE_ALLOW", "bash:git commit *\r\n\nread:~/my notes\n")
    expected = [("bash", "git commit *"), ("read", "~/my notes")]
    assert rules.main([], standalone_mode=False) == expected
    monkeypatch.setenv("OCEANCODE_ALLOW", "bash:make*, fetch:x.test")
    assert rules.main(["--allow", "mcp:a"], standalone_mode=False) == [("mcp", "a")]
    code, _, err = ocean("-p", "go")
    assert (code, "OCEANCODE_ALLOW takes one rule a line" in err) == (2, True)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("bsh:ls", 'unknown action "bsh"; did you mean "bash"?'),
        ("pytest*", "names no action"),
        ("https://x.test", "names no action"),
        ("", "names no action"),
        ("bash", "write 'bash:*'"),
        ("fetch: ", "write 'fetch:*'"),
        ("bash:cd * && make *", "write a rule for each"),
    ],
)
def test_a_bad_rule_is_an_error(ocean, rule, words):
    code, _, err = ocean("-p", "go", "--allow", rule)
    assert code == 2 and "--allow" in err and words in err


def test_the_printed_way_to_go_on_repeats_the_rules(project):
    with ScriptedServer(lambda seen: call("bash", command="pwd")) as server:
        flags = ["--allow", "bash:git commit*"]
        done = project.cli("-p", "go", "--max-steps", "1", *flags, env=server.env("anthropic"))
    assert shlex.split(re.search("go on with: oceancode (.*)", done.stderr)[1])[1:3] == flags


async def test_it_allows_what_it_names_but_lifts_no_deny(project):
    project.configure(permissions={"bash": {"touch no": "deny"}})
    calls = [call("bash", command=each) for each in ("touch yes", "touch no", "mkdir other")]
    run = await project.run("go", [*calls, "ok"], access="ask", allow=["bash:touch:*"])
    assert [each["subject"] for each in run.result["refused"]] == ["touch no", "mkdir other"]
    assert project.read("yes") == ""
