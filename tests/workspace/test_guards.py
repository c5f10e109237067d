"""Keys, credentials, dotfiles and hook files ask, even inside the project."""

import pytest

from oceancode.settings.schema import PermissionSettings
from oceancode.testing import call
from oceancode.workspace.permissions import Permissions
from oceancode.workspace.place import Place

PRIVATE = "-----BEGIN PRIVATE KEY-----\nplums\n-----END PRIVATE KEY-----\n"
PUBLIC = "-----BEGIN CERTIFICATE-----\npears\n-----END CERTIFICATE-----\n"


def level(root, action, subject, rules=None, cwd=""):
    permissions = Permissions(PermissionSettings(**{action: rules or {}}))
    return permissions.judge(action, subject, Place(root, root / cwd)).level


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("deploy.pem", PUBLIC + PRIVATE, "ask"),
        ("keys/id_rsa", PRIVATE, "ask"),
        ("id_ed25519_work", PRIVATE, "ask"),
        ("config/master.key", "0123abcd", "ask"),
        ("Store.P12", "\0\1", "ask"),
        ("ca.pem", PUBLIC, "allow"),
        ("server.key", PUBLIC, "allow"),
        ("id_rsa.pub", "ssh-rsa AAAA", "allow"),
        ("keys.py", PRIVATE, "allow"),
    ],
)
def test_a_private_key_asks_until_git_tracks_it(project, name, text, expected):
    project.write(name, text)
    (project.root / "alias").symlink_to(name)
    assert level(project.root, "read", name, "allow") == expected
    assert level(project.root, "read", "alias") == expected
    assert level(project.root, "bash", f"cat {name}") == expected
    assert level(project.root, "read", name, {name: "allow"}) == "allow"
    project.commit()
    assert level(project.root, "read", name) == "allow"


async def test_neither_read_nor_grep_shows_an_ignored_key(project):
    project.write("deploy.pem", PRIVATE)
    script = [[call("read", path="deploy.pem"), call("grep", pattern="plum")], "Done."]
    run = await project.run("go", script)
    assert "a private key" in run.requests[-1].last and "plums" not in run.requests[-1].last


@pytest.mark.parametrize(
    ("name", "read", "edit"),
    [
        (".ssh/config", "ask", "ask"),
        (".AWS/credentials", "ask", "ask"),
        (".config/gh/hosts.yml", "ask", "ask"),
        (".bashrc", "allow", "ask"),
        (".config/fish/config.fish", "allow", "ask"),
        ("Library/LaunchAgents/a.plist", "allow", "ask"),
        (".oceancode/plans/a.md", "allow", "allow"),
        ("notes/.gitignore", "allow", "allow"),
    ],
)
def test_started_in_the_home_folder(home, name, read, edit):
    for action, expected in (("read", read), ("edit", edit)):
        assert level(home, action, name, {"~/*": "allow"}) == expected
        assert level(home, action, name, {f"~/{name}": "allow"}) == "allow"


def test_a_project_inside_a_dot_folder_is_open(home):
    assert level(home / ".config/nvim", "edit", "init.lua") == "allow"
    assert level(home / ".docker/app", "edit", "Dockerfile") == "allow"


def test_credentials_are_guarded_where_their_link_leads(home):
    (home / ".aws").symlink_to(home / "dotfiles/aws")
    assert level(home / "dotfiles", "read", "aws/credentials") == "ask"


def test_a_hook_file_asks_to_be_changed_but_not_to_be_read(project):
    (project.root / ".husky").symlink_to("tools/hooks")
    (project.root / ".idea").symlink_to(".")
    for name in ("../.claude/settings.json", ".mcp.json", "../.VSCode/a", "../tools/hooks/a"):
        assert level(project.root, "edit", name, "allow", cwd="app") == "ask"
        assert level(project.root, "read", name, cwd="app") == "allow"
    for name in (".github/workflows/ci.yml", "tests/data/.mcp.json", ".claude.md", "a.py"):
        assert level(project.root, "edit", name) == "allow"
    assert level(project.root, "edit", ".vscode/tasks.json", {".vscode": "allow"}) == "allow"
