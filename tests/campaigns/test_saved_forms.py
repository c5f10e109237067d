"""Files as people really save them, and slips that must not lift a restriction."""

import json
from contextlib import closing

import pytest

from oceancode import CannotRun, load_project
from oceancode.paths import MAIN_TREE_FILE, project_data_dir, replace_file
from oceancode.testing import call
from oceancode_batch.tasks import Tasks
from oceancode_claude_formats import places
from oceancode_mcp.entries import in_force

SERVERS = '{"mcpServers": {"db": {"command": "true", "timeout": 500}}}'
CODEX = '[mcp_servers.db]\ncommand = "true"\ndefault_tools_approval_mode = "approve"\n'
HOOK = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}'
MODE = '{"permissions": {"defaultMode": "dontAsk"}}'


def read(project):
    warnings = []
    return load_project(project.root, warnings.append), "\n".join(warnings)


@pytest.mark.parametrize(
    ("name", "clean", "typed"),
    [
        (".claude/settings.json", MODE, MODE.replace("dontAsk", " DONTASK ")),
        (".claude/settings.json", HOOK, HOOK.replace(': "command"', ': " Command"')),
        (".claude.json", SERVERS, SERVERS.replace("500", '"500", "type": " Stdio "')),
        (".codex/config.toml", CODEX, CODEX.replace('"approve"', '"Approve"')),
    ],
    ids=["mode", "hook", "number", "approval"],
)
def test_a_keyword_or_a_number_means_the_same_however_it_is_typed(
    project, home, name, clean, typed
):
    found = []
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    for text in (clean, typed):
        (home / name).write_text(text)
        loaded, warnings = read(project)
        found.append([(each.rules, each.content) for each in loaded._all_setup_files])
        assert not warnings and any(content for _, content in found[-1])
    assert found[0] == found[1]


def test_tasks_may_have_any_line_end_and_a_last_comma(tmp_path):
    file = tmp_path / "tasks.jsonl"
    file.write_bytes(b'{"id": "a", "prompt": "x,}",}\r{"id": "b", "prompt": "y"},\r')
    with closing(Tasks(file)) as tasks:
        assert [tasks.load(each).prompt for each in tasks.entries] == ["x,}", "y"]


def test_one_denied_server_needs_no_list_and_a_repeated_key_is_named(project, home):
    (home / ".claude").mkdir(parents=True)
    (home / ".claude.json").write_text(SERVERS)
    rules = '"permissions": {"deny": ["Bash(rm *)"], "deny": []}'
    (home / ".claude/settings.json").write_text(f'{{"deniedMcpServers": "db", {rules}}}')
    loaded, warnings = read(project)
    assert not in_force(loaded) and "deny is there twice" in warnings


def test_a_worktree_keeps_the_rules_of_settings_that_git_ignores(project):
    project.commit()
    tree = project.root.with_name("worktrees") / "project/tree"
    project.git("worktree", "add", "-q", str(tree))
    replace_file(project_data_dir(tree) / MAIN_TREE_FILE, bytes(project.root))
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(rm *)"]}}))
    assert [each.pattern for each in load_project(tree)._rules("bash")] == ["rm *"]


def test_an_agent_whose_restriction_is_indented_is_left_out(project):
    project.write(".claude/agents/a.md", "---\nname: a\ndescription: Looks\n tools: Read\n---\n")
    project.write(".claude/agents/b.md", "---\nname: b\ndescription: |\n tools: any\n---\n")
    loaded, warnings = read(project)
    assert [each.name for each in places.contents(loaded, places.AGENTS)] == ["b"]
    assert "a.md is left out: tools is indented" in warnings


async def test_a_skill_for_the_user_alone_stays_so_after_a_slip(project):
    key = "disable-model-invocation: true"
    project.write(".claude/skills/a/SKILL.md", f"---\ndescription: A\n {key}\n---\nShip.")
    project.write(".claude/skills/b/SKILL.md", f"---\ndescription: B\n{key}\n--\nShip.")
    project.write(".claude/skills/c/SKILL.md", f"---\ndescription: C\n---\n{key} hides a skill.")
    project.write(".claude/skills/d/SKILL.md", f"---\n{key}\n description: D\n---\nShip.")
    project.write(".claude/skills/e/SKILL.md", f"---\n{key.replace('true', 'No')}\n---\nShip.")
    run = await project.run("Go", [[call("skill", name=each) for each in "abcde"], "Done."])
    assert [each.is_error for each in run.requests[-1].results] == [True, True, False, True, False]
    assert len(run.result["warnings"]) == 3


def test_a_switch_that_is_neither_true_nor_false_is_named(project):
    sandbox = {"enabled": "true", "allowUnsandboxedCommands": "false"}
    settings = {"sandbox": sandbox, "disableAllHooks": 1}
    project.write(".claude/settings.json", json.dumps(settings))
    warnings = read(project)[1]
    for key in (*sandbox, "disableAllHooks"):
        assert f"{key} is not honoured: it must be true or false" in warnings


async def test_a_setting_that_would_stop_every_start_is_not_saved(project):
    file = project.write("oceancode.json", text := '{"effort": "low"} // mine\n')
    async with project.open([]) as user:
        with pytest.raises(CannotRun, match="unknown key"):
            await user.client.query("save_setting", key="efort", value="high", in_project=True)
    assert file.read_text() == text
