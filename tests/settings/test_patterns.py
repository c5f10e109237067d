"""A rule that could never match is taken as meant, or else warned of."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode.host.setup import load_setup
from oceancode.settings.spellings import NeverMatches, as_meant
from oceancode.testing import call
from oceancode.workspace.permissions import Permissions
from oceancode.workspace.place import Place


def level(project, action, rules, subject):
    project.configure(permissions={action: rules})
    setup = load_setup(project.root)
    assert setup.registry.warnings == []
    permissions = Permissions(setup.project.settings.permissions)
    return permissions.judge(action, subject, Place(project.root, project.root)).level


@pytest.mark.parametrize(
    ("action", "pattern", "hit", "miss"),
    [
        *(
            ("bash", each, "rm -r a", "rmdir a")
            for each in ("rm:*", " rm *", "rm * ", "rm  *", "rm\xa0*", "\u200brm *", "rm", "rm ")
        ),
        *(("bash", each, "rm a", "ls") for each in ("Bash(rm *)", "Bash(rm:*)", "bash:rm *")),
        ("bash", "git push origin:*", "git push origin main", "git push fork"),
        ("bash", "npm run db:*", "npm run db:drop", "npm run test"),
        ("bash", "git {push,reset} *", "git reset --hard", "git log"),
        *(
            ("read", each, "secrets/a", "public/a")
            for each in ("/secrets/", "secrets/ ", "secrets\\*", ".\\secrets", "$PWD/secrets")
        ),
        ("read", "/secrets/**", "secrets/a", "src/secrets/a"),
        ("read", "Read(./a.txt)", "a.txt", "b.txt"),
        ("read", "$HOME/vault", "{home}/vault/a", "vault/a"),
        ("read", "${HOME}/vault/*", "{home}/vault/a", "vault/a"),
        ("read", "*.{db,log}", "src/a.log", "a.py"),
        ("read", "x/[{]a,b}", "x/{{a,b}}", "x/a"),
        ("read", "my\\ notes", "my notes/a", "my/notes"),
        ("read", "./../other", "../other/a", "other/a"),
        ("edit", "Write(docs/**)", "docs/a", "a"),
        ("edit", "app/[id]/*", "app/[id]/page.tsx", "app/page.tsx"),
        *(
            ("fetch", each, "https://x.test/a", "https://y.test/a")
            for each in ("domain:x.test", "WebFetch(domain:x.test)", "https://x.test/", "x.test.")
        ),
        ("fetch", ".x.test", "https://a.x.test/", "https://ax.test/"),
        ("fetch", "https:/x.test/a#top", "https://x.test/a", "https://x.test/b"),
        ("fetch", "x.test/a%20b/*", "https://x.test/a%20b/c", "https://x.test/a"),
        ("fetch", "bücher.test", "https://bücher.test/", "https://bucher.test/"),
        ("fetch", "[::1]:80", "http://[::1]/", "http://[::1]:81/"),
        *(("mcp", each, "a/b", "a/c") for each in ("mcp__a__b", "a__b", "a:b", "a.b", "a / b")),
        *(("mcp", each, "a/b", "c/b") for each in ("mcp__a", "mcp__a__*", "a/", "a:*")),
    ],
)
def test_a_deny_is_taken_as_meant(project, home, action, pattern, hit, miss):
    assert level(project, action, {pattern: "deny"}, hit.format(home=home)) == "deny"
    assert level(project, action, {pattern: "deny"}, miss) != "deny"


@pytest.mark.parametrize(
    ("action", "pattern", "hit", "miss"),
    [
        ("bash", "pytest:*", "pytest -q", "pytest-evil"),
        ("bash", "Bash(npm run test:*)", "npm run test -- a", "npm run deploy"),
        ("bash", "npm run test:*", "npm run test:unit", "npm run test"),
        ("bash", "make ", "make", "make deploy"),
        ("bash", "make && make test", "make && make test", "make test"),
        ("bash", "./run '\\d+' *", "./run '\\d+' a", "./run a"),
        ("fetch", "domain:x.test", "https://x.test/a", "https://a.x.test/"),
        ("fetch", "https://x.test/", "https://x.test/", "https://x.test/a"),
        ("fetch", ".x.test", "https://a.x.test/", "https://x.test/"),
        ("mcp", "mcp__a__b", "a/b", "a/c"),
        ("mcp", "a.b", "a.b/c", "a/b"),
        ("edit", ".", "a", "../a"),
    ],
)
def test_an_allow_opens_no_more_than_was_meant(project, action, pattern, hit, miss):
    rules = {"*": "ask", pattern: "allow"}
    assert level(project, action, rules, hit) == "allow"
    assert level(project, action, rules, miss) == "ask"


@pytest.mark.parametrize(
    ("action", "pattern", "words"),
    [
        ("bash", "", "it is empty"),
        ("bash", "Bash()", "it is empty"),
        ("bash", "curl * | sh", "write a rule for each"),
        ("bash", "cd * && rm *", "write a rule for each"),
        ("bash", "* > .env", "name its file under edit"),
        ("bash", "^rm .*", "regular expression"),
        ("bash", "rm *, mv *", "a key of its own"),
        ("bash", "Read(.env)", "move it to permissions.read"),
        ("read", "!*.md", "makes no exception"),
        ("read", ".*\\.pem", "regular expression"),
        ("read", "$VAULT/*", "$VAULT is not expanded"),
        ("read", "~bob/notes", "~bob is not expanded"),
        ("edit", "C:\\keys", "Windows"),
        ("edit", "a\0b", "no file can have this name"),
        ("edit", "/usr/", 'write "./usr/" for the project\'s own, or "//usr/"'),
        ("fetch", "a.test, b.test", "no single host"),
        ("fetch", "/admin", "no single host"),
        ("fetch", "10.0.0.0/8", "range of addresses"),
        ("mcp", "mcp__", "names no server"),
    ],
)
def test_what_is_unclear_is_named_with_the_remedy(project, action, pattern, words):
    project.write("usr/a", "")
    file = project.write("oceancode.json", json.dumps({"permissions": {action: {pattern: "deny"}}}))
    (warning,) = load_setup(project.root).registry.warnings
    assert warning.startswith(f"{file}: permissions.{action}: {json.dumps(pattern)} ")
    assert words in warning


def test_of_two_spellings_the_stricter_holds(project):
    project.write("oceancode.json", '{"permissions": {"bash": {"rm *": "ask"}}}')
    assert level(project, "bash", {"rm:*": "deny"}, "rm a") == "deny"


def test_the_sandboxes_paths_are_mended_too(project, home):
    project.write("out/a", "")
    project.configure(
        sandbox={
            "writable": [" ~/.m2/* ", "$HOME/.gradle", "build", "/out", "~/.cache/*/x", ""],
            "hidden": ["/secrets/", "*.{db,log}", "$VAULT"],
        }
    )
    setup = load_setup(project.root)
    sandbox, warnings = setup.project.settings.sandbox, setup.registry.warnings
    assert sandbox.writable == ["~/.m2", "~/.gradle", "build", "/out", "./out"]
    assert sandbox.hidden == ["/secrets/", "./secrets/", "*.db", "*.log", "$VAULT"]
    assert len(warnings) == 3 and all(each.startswith(str(home)) for each in warnings)


async def test_a_run_obeys_the_mended_rule_and_doctor_names_the_other(project):
    project.write("secrets/a.txt", "plums")
    project.configure(permissions={"read": {"/secrets/": "deny"}, "bash": {"a && b": "deny"}})
    run = await project.run("go", [call("read", path="secrets/a.txt"), "Done."], yes=True)
    assert "plums" not in run.requests[-1].text
    assert any('"a && b" has no effect' in each for each in run.result["warnings"])
    assert '"a && b" has no effect' in project.cli("doctor").stdout


PIECES = [*"*?[]{},:/\\.~$ '\"(|)@#%é\0\n\ud800", "Bash(", "mcp__", "domain:", "://", "a", "::"]


@given(
    st.sampled_from(["bash", "read", "fetch", "mcp"]),
    st.lists(st.sampled_from(PIECES), max_size=10).map("".join),
    st.booleans(),
)
def test_any_pattern_is_read_or_explained(action, pattern, opens):
    try:
        assert as_meant(action, pattern, opens=opens)
    except NeverMatches as error:
        assert ";" in str(error)
