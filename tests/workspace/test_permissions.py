"""Paths, addresses and MCP calls. Commands are in test_command_rules.py."""

import pytest

from oceancode.paths import config_dir
from oceancode.settings.schema import PermissionSettings
from oceancode.workspace.permissions import Permissions
from oceancode.workspace.permissions.path_rules import PathRules, absolute_globs
from oceancode.workspace.permissions.verdict import RuleSet
from oceancode.workspace.place import Place

GUARDED = [
    ".git/config",
    "vendor/lib/.git/hooks/pre-commit",
    ".GIT/config",
    ".env",
    "app/.env.production",
    "prod.env",
    ".envrc",
    "oceancode.json",
    ".oceancode/modes/mine.jsonc",
    "../outside.txt",
    "way-out/new.txt",
    "innocent.txt",
    "src/../.env",
]


@pytest.fixture
def place(tmp_path, monkeypatch):
    root = tmp_path / "project"
    (root / "src").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (root / "way-out").symlink_to(tmp_path / "elsewhere")
    (root / "innocent.txt").symlink_to(".env")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    return Place(root, root)


def level(place, action, subject, rules=None):
    settings = PermissionSettings(**{action: rules or {}})
    return Permissions(settings).judge(action, str(subject), place).level


@pytest.mark.parametrize("action", ["read", "edit"])
@pytest.mark.parametrize(
    "path",
    [
        "a.py",
        "src/new/b.py",
        ".",
        ".gitignore",
        ".github/ci.yml",
        ".env.example",
        ".oceancode/plans/p",
    ],
)
def test_the_project_is_open(place, action, path):
    assert level(place, action, path) == "allow"
    assert level(place, action, place.root / path) == "allow"


@pytest.mark.parametrize("action", ["read", "edit"])
@pytest.mark.parametrize("rules", [{}, "allow", {"*": "allow"}, {"**/*": "allow", ".*": "allow"}])
def test_no_blanket_opens_guarded_paths(place, action, rules):
    assert [path for path in GUARDED if level(place, action, path, rules) != "ask"] == []


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        (".env", "app/.env", "allow"),
        (".env*", ".env.local", "allow"),
        (".git/hooks/*", ".git/hooks/pre-push", "allow"),
        (".git/hooks/*", ".git/config", "ask"),
        (".github/*", ".github/.git/config", "ask"),
        ("src/*", "src/.env", "ask"),
        ("oceancode/*", "oceancode/oceancode.json", "ask"),
        ("oceancode.json", "oceancode.json", "allow"),
        (".oceancode/modes", ".oceancode/modes/a.jsonc", "allow"),
        ("~/elsewhere/*", "way-out/a", "allow"),
        ("../elsewhere", "way-out/a", "allow"),
        ("way-out/*", "way-out/a", "ask"),
        ("*.txt", "../a.txt", "ask"),
        ("~/*", "../.config/oceancode/AGENTS.md", "ask"),
        ("~/.config/oceancode/*", "../.config/oceancode/AGENTS.md", "allow"),
    ],
)
def test_a_pattern_opens_what_it_names(place, pattern, path, expected):
    assert level(place, "edit", path, {pattern: "allow"}) == expected


@pytest.mark.parametrize("pattern", ["keys", "keys/", "keys/*", "./keys/**", "**/*.pem", "*.PEM"])
def test_a_deny_holds_by_any_name(place, pattern):
    (place.root / "alias").symlink_to("keys/a.pem")
    rules = {pattern: "deny", "keys/a.pem": "allow"}
    for path in ("keys/a.pem", "alias", "src/../keys/a.pem", "Keys/A.pem"):
        assert level(place, "read", path, rules) == "deny"
    assert level(place, "read", "monkeys/a.txt", rules) == "allow"


def test_the_most_specific_pattern_wins(place):
    rules = {"src/*": "allow", "*": "ask", "src/schema/*": "ask"}
    paths = ["a", "src/a", "src/schema/a"]
    assert [level(place, "edit", path, rules) for path in paths] == ["ask", "allow", "ask"]


def test_settings_are_guarded_where_their_link_leads(place):
    (place.root / "oceancode.json").symlink_to("src/agent.json")
    config_dir().parent.mkdir()
    config_dir().symlink_to(place.root / "dotfiles")
    assert level(place, "edit", "src/agent.json") == "ask"
    assert level(place, "edit", "dotfiles/modes/a.jsonc") == "ask"


def test_saved_output_is_readable_only(place, tmp_path):
    permissions = Permissions(PermissionSettings(), readable=[tmp_path / "out"])
    assert permissions.judge("read", f"{tmp_path}/out/1.log", place).level == "allow"
    assert permissions.judge("bash", f"tail {tmp_path}/out/1.log", place).level == "allow"
    assert permissions.judge("edit", f"{tmp_path}/out/1.log", place).level == "ask"
    assert permissions.judge("read", f"{tmp_path}/out/../a", place).level == "ask"


def test_a_copy_is_kept_out_of_the_original(place, tmp_path):
    root = tmp_path / "project-copy"
    root.mkdir()
    (root / "back").symlink_to(place.root)
    copy = Place(root, root, original=place.root)
    for action in ("read", "edit"):
        for path in (place.root / "a", "back/a", "../project"):
            assert level(copy, action, path, {"/*": "allow"}) == "deny"
        assert level(copy, action, "a") == "allow"


@pytest.mark.parametrize("path", ["a\0b", "x" * 5000, "\ud800"], ids=["nul", "long", "surrogate"])
def test_an_impossible_path_is_refused(place, path):
    assert level(place, "read", path) == "deny"


def test_a_loop_of_links_gets_a_verdict(place):
    (place.root / "loop").symlink_to("loop")
    assert level(place, "read", "loop/a") == "allow"


@pytest.mark.parametrize(
    ("pattern", "url", "expected"),
    [
        ("example.com", "https://EXAMPLE.com./a?b", "allow"),
        ("example.com", "https://example.com.other.test/", "ask"),
        ("example.com", "https://example.com@other.test/", "ask"),
        ("https://*.example.com/*", "https://docs.example.com", "allow"),
        ("https://*.example.com/*", "https://other.test/.example.com/", "ask"),
        ("https://example.com/*", "http://example.com/", "ask"),
        ("example.com/docs/*", "https://example.com/docs/a", "allow"),
        ("example.com/docs/*", "https://example.com/docs/%2e%2e/admin", "ask"),
        ("localhost:8000", "http://localhost:8001/", "ask"),
        ("*", "https://example.com/", "allow"),
        ("*", "https://[broken/", "deny"),
        ("*", "", "deny"),
    ],
)
def test_addresses(place, pattern, url, expected):
    assert level(place, "fetch", url, {pattern: "allow"}) == expected


def test_mcp_calls(place):
    rules = {"docs": "allow", "docs/publish": "ask", "*/delete*": "deny"}
    calls = ["docs/find", "docs/publish", "docs/delete_all", "docs2/find"]
    assert [level(place, "mcp", call, rules) for call in calls] == ["allow", "ask", "deny", "ask"]


@pytest.mark.parametrize(
    ("action", "rules", "subject", "neighbour"),
    [
        ("read", {}, ".env", "app/.env"),
        ("read", {}, "innocent.txt", ".env.local"),
        ("edit", {}, "../a[1]*", "../a1"),
        ("edit", {"*a*really*long*": "ask", "*": "ask"}, "areallylong", "b"),
        ("fetch", {}, "https://example.com/a", "https://example.org/a"),
        ("fetch", {}, "http://[::1]:8000/a", "http://[::1]:8001/a"),
        ("fetch", {"example.com": "ask"}, "https://example.com/a", "https://example.org/a"),
        ("fetch", {"example.com/x/*": "ask"}, "https://example.com/x/1", "https://example.com/x/2"),
        ("mcp", {}, "docs/find", "docs/publish"),
    ],
)
def test_consent_covers_the_subject_and_little_else(place, action, rules, subject, neighbour):
    permissions = Permissions(PermissionSettings(**{action: rules}))
    verdict = permissions.judge(action, subject, place)
    assert verdict.level == "ask"
    permissions.grant(action, verdict.patterns)
    assert permissions.judge(action, subject, place).level == "allow"
    assert permissions.judge(action, neighbour, place).level == "ask"


def test_of_two_rules_that_say_as_much_the_one_that_asks_wins(place):
    rules = {"https://example.com/*": "allow", "example.com": "ask"}
    assert level(place, "fetch", "https://example.com/a", rules) == "ask"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("secrets/", ["project/secrets", "project/*/secrets"]),
        ("*.pem", ["project/*.pem"]),
        ("./secrets", ["project/secrets"]),
        ("src/**/keys", ["project/src/**/keys", "project/src/keys"]),
        ("~/vault/*", ["vault/*"]),
        ("../elsewhere", ["elsewhere"]),
        ("way-out/*.db", ["elsewhere/*.db", "project/way-out/*.db"]),
        ("a\0b", []),
    ],
)
def test_a_pattern_as_the_sandbox_takes_it(place, tmp_path, pattern, expected):
    assert absolute_globs(pattern, place.root) == [f"{tmp_path}/{each}" for each in expected]


def test_the_sandbox_gets_the_rules_that_are_not_granted(place):
    rules = RuleSet({"a/x": "deny", "a/y": "ask", "a/z": "ask", "b/*": "ask", "c/*": "allow"})
    rules.granted |= {"./a/x", "./a/y", "./b/one"}
    paths = PathRules(RuleSet({}), rules, [], place)
    assert paths.fenced("read", ["deny", "ask"]) == []
    assert paths.fenced("edit", ["deny"]) == [f"{place.root}/a/x"]
    assert paths.fenced("edit", ["ask"]) == [f"{place.root}/a/z", f"{place.root}/b/*"]
