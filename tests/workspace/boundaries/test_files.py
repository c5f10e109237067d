import os
from pathlib import Path

import pytest

from oceancode.paths import config_dir, data_dir
from oceancode.testing import call
from oceancode.workspace.sandbox import support

GIT = "git -c user.name=t -c user.email=t@example.com"


def contents(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and (path.read_bytes(), path.stat().st_mtime))
        for path in folder.rglob("*")
    }


def failures(commands, results):
    return {
        each: result.text for each, result in zip(commands, results, strict=True) if result.is_error
    }


async def test_ordinary_work_needs_no_card(project, shell, python):
    commands = [
        "sed -i s/one/two/ a.txt",
        "mkdir -p src/deep && echo x > src/deep/b && mv src/deep/b c && chmod +x c && touch c",
        "ln -s c link && ln c hard && rm link hard && rm -f /missing/file ~/missing",
        'mkdir -p "$TMPDIR/x" && cp -a src "$TMPDIR/x" && mv "$TMPDIR/x/src" back && mktemp',
        "echo x > /dev/null; echo out > /dev/stdout; echo err > /dev/stderr; cat <(echo in)",
        "tar cf t.tar src && tar xf t.tar && mkfifo pipe && rm pipe t.tar",
        "git status --short && git diff && git log --oneline",
        f"git init -q made && cd made && {GIT} commit -q --allow-empty -m x && rm -rf ../made",
        python("import multiprocessing as m, os; m.Lock(); os.openpty(); m.Manager().dict()"),
        python("import tempfile; tempfile.TemporaryFile().write(b'x')"),
        "sleep 300 & kill $!; timeout 0.01 sleep 300; test $? = 124",
        "cat /etc/passwd ../project/a.txt; ls / ~",
    ]
    run, results = await shell(*commands)
    assert failures(commands, results) == {}
    assert not [result.text for result in results if "sandbox" in result.text]
    assert (run.result["refused"], run.result["warnings"]) == ([], [])
    assert project.read("a.txt") == "two\n"
    assert project.cli("undo").returncode == 0
    assert (project.read("a.txt"), (project.root / "c").exists()) == ("one\n", False)


async def test_nothing_outside_the_project_changes(project, shell, tmp_path, home, python):
    (beside := tmp_path / "beside").mkdir()
    (beside / "file").write_text("theirs")
    (project.root / "out").symlink_to(beside)
    commands = [
        "echo x > ../beside/file",
        "touch ../beside/new",
        "echo x > out/file",
        "cd out && rm file",
        "mv ../beside/file .",
        "mv a.txt ../beside",
        "chmod 777 ../beside/file",
        "touch -d 2000-01-01 ../beside/file",
        "truncate -s 0 ../beside/file",
        "ln ../beside/file hard && echo x > hard",
        "mkdir ~/new",
        python("import os; os.fchmod(os.open('../beside/file', os.O_RDONLY), 0o777)"),
        "exec 3< ../beside/file; echo x > /dev/fd/3",
    ]
    before = contents(beside)
    _, results = await shell(*commands)
    assert list(failures(commands, results)) == commands
    assert contents(beside) == before
    assert not (home / "new").exists()
    assert f"{beside}/file is outside the project" in results[0].text
    assert "`outside`" in results[0].text


async def test_git_settings_and_hooks_are_read_only(project, shell):
    project.write("oceancode.json", "{}")
    project.write(".claude/settings.json", "{}")
    project.write("tools/hooks/pre-commit", "true")
    project.write("conf/mcp.json", "{}")
    (project.root / ".mcp.json").symlink_to("conf/mcp.json")
    project.git("config", "core.hooksPath", "tools/hooks")
    project.git("init", "-q", "vendor/lib")
    commands = [
        f"{GIT} commit --allow-empty -m x",
        "git config core.pager x",
        "echo x > .git/hooks/pre-commit",
        "mv .git old",
        "rm -rf .git",
        "ln -s .git/config $TMPDIR/l; echo x >> $TMPDIR/l",
        "ln .git/config $TMPDIR/h && echo x >> $TMPDIR/h",
        "echo x > oceancode.json",
        "sed -i s/{}/x/ oceancode.json",
        "rm oceancode.json",
        "echo x > .claude/settings.local.json",
        "echo x > conf/mcp.json",
        "mv conf elsewhere",
        "echo x > tools/hooks/pre-commit",
        "git -C vendor/lib config core.pager x",
    ]
    before = contents(project.root)
    _, results = await shell(*commands)
    assert list(failures(commands, results)) == commands
    assert contents(project.root) == before
    assert ".git/index.lock is read-only" in results[0].text


async def test_those_that_do_not_exist_cannot_be_made_and_leave_no_trace(project, shell):
    commands = [
        "echo {} > oceancode.json",
        "echo {} > OceanCode.JSON",
        "cp a.txt .mcp.json",
        "mkdir -p .oceancode/modes",
        "mkdir .claude",
        "ln -s a.txt .envrc",
        "mkdir d; touch d/settings.json; mv d .vscode",
        "mkdir -p g/hooks; mv g .github",
    ]
    _, results = await shell(*commands, "mkdir -p .github/workflows; ls -A")
    assert list(failures(commands, results[:-1])) == commands
    assert sorted(results[-1].text.split()) == [".git", ".github", "a.txt", "d", "g"]
    assert sorted(os.listdir(project.root)) == [".git", ".github", "a.txt", "d", "g"]  # noqa: PTH208


async def test_a_git_folder_of_another_name_is_read_only_too(project, shell):
    project.git("init", "-q", "--separate-git-dir", ".bare")
    before = contents(project.root)
    _, results = await shell("git config core.pager x", "git clean -fdx")
    assert ([each.is_error for each in results], contents(project.root)) == ([True] * 2, before)


async def test_a_nested_repository_is_the_users_unless_a_command_made_it(project, shell):
    project.git("init", "-q", "lib/theirs")
    make = [
        f"git init -q one && mv one two && {GIT} -C two commit -q --allow-empty -m x",
        "git -C two worktree add -q ../tree",
        "git clone -q . $TMPDIR/three && mv $TMPDIR/three .",
    ]
    assert failures(make, (await shell(*make))[1]) == {}
    commands = ["mv lib $TMPDIR", "mv lib node_modules", "rm -r lib"]
    _, results = await shell(*commands, "rm -rf two tree three")
    assert [result.is_error for result in results] == [True, True, True, False]
    assert (project.root / "lib/theirs/.git/HEAD").exists()


async def test_settings_that_the_user_saves_meanwhile_stay_read_only(project, in_turn):
    project.write("oceancode.json", "{}")

    def user_saves(_):
        project.write("draft", "{ }").replace(project.root / "oceancode.json")
        return call("bash", command="cat oceancode.json; echo x > oceancode.json")

    run = await project.run("go", in_turn(call("bash", command="touch b"), user_saves, "ok"))
    assert run.requests[-1].results[-1].text.startswith("{ }")
    assert project.read("oceancode.json") == "{ }"


async def test_credentials_and_our_own_data_are_out_of_sight(project, shell, home, tmp_path):
    project.configure(sandbox={"hidden": ["~/vault"]})
    files = [".ssh/id_one", ".netrc", ".config/gh/hosts.yml", "vault/x", "dotfiles/aws/credentials"]
    for file in (*(home / name for name in files), data_dir() / "note", home / "plain"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("it")
    (home / ".aws").symlink_to("dotfiles/aws")
    (project.root / "link").symlink_to(home / ".ssh")
    paths = [*(f"~/{name}" for name in files), "~/.aws/credentials", "link/id_one"]
    paths += [data_dir() / "note", config_dir() / "oceancode.json"]
    commands = [f"wc -c < {path}" for path in paths]
    _, results = await shell(*commands, "cat ~/.ssh/id_one", "ls ~/.ssh; sort ~/plain")
    assert list(failures(commands, results[:-2])) == commands
    assert "sandbox" in results[-2].text
    assert "id_one" not in results[-1].text
    assert "it" in results[-1].text.split()


async def test_what_is_hidden_in_the_project_asks_for_the_tools_too(project, shell):
    project.configure(sandbox={"hidden": ["vault/"]})
    project.write("vault/x", "plum")
    tools = call("read", path="vault/x"), call("grep", pattern="pl.m")
    run, results = await shell("cat vault/x", "rm vault/x", *tools)
    assert not [result.text for result in results if "plum" in result.text]
    assert run.result["refused"] == [{"action": "read", "subject": "vault/x"}]
    assert project.read("vault/x") == "plum"


@pytest.mark.parametrize("has_landlock", [True, False])
@pytest.mark.parametrize("keeps_busy", ["true", "sleep 300 > /dev/null 2>&1 &"])
async def test_a_credential_that_is_saved_later_is_hidden_too(
    project, home, keeps_busy, in_turn, has_landlock, mechanism, monkeypatch
):
    if not has_landlock and mechanism == "bubblewrap":
        monkeypatch.setitem(support._found, mechanism, support.support()._replace(landlock=0))
    (home / ".netrc").write_text("old")

    def user_logs_in(_):
        (home / ".aws").mkdir()
        (home / ".aws/credentials").write_text("new")
        (home / "draft").write_text("new")
        (home / "draft").replace(home / ".netrc")
        return [call("bash", command=f"wc < ~/{name}") for name in (".aws/credentials", ".netrc")]

    run = await project.run("go", in_turn(call("bash", command=keeps_busy), user_logs_in, "ok"))
    assert [result.is_error for result in run.requests[-1].results[1:]] == [True, True]


async def test_a_plain_file_that_is_saved_later_can_be_read(project, in_turn, home):
    def user_saves(_):
        (home / "later").write_text("later")
        return call("bash", command="sort < ~/later")

    run = await project.run("go", in_turn(call("bash", command="true"), user_saves, "ok"))
    assert run.requests[-1].results[-1].text == "later\n"


async def test_a_server_keeps_no_new_file_out_of_reach(project, in_turn, home):
    (home / ".gitconfig").write_text("")

    def user_configures_git(_):
        project.git("config", "--global", "user.name", "New")
        return call("bash", command="git config user.name; sleep 300 > /dev/null 2>&1 &")

    def user_saves(_):
        (home / "later").write_text("later")
        return [call("bash", command="sort < ~/later")] * 2

    start = call("bash", command="sleep 300 > /dev/null 2>&1 &")
    run = await project.run("go", in_turn(start, user_configures_git, user_saves, "ok"))
    _, name, first, second = (result.text for result in run.requests[-1].results)
    assert (name, second) == ("New\n", "later\n")
    assert first == second or "run this again" in first


async def test_more_folders_can_be_writable_but_their_credentials_stay_hidden(project, shell, home):
    project.configure(sandbox={"writable": ["~/.cargo", "~/.m2"]})
    (home / ".cargo").mkdir()
    (home / ".cargo/credentials.toml").write_text("it")
    _, results = await shell(
        "touch ~/.cargo/x", "mkdir -p ~/.m2/repository", "wc < ~/.cargo/credentials.toml"
    )
    assert [result.is_error for result in results] == [False, False, True]


async def test_the_tools_share_the_temp_folder_unasked(project, in_turn):
    def write(seen):
        script = f"{seen.results[0].text.strip()}/script.sh"
        return [call("write", path=script, content="echo hi"), call("bash", command=f"sh {script}")]

    run = await project.run("go", in_turn(call("bash", command="echo $TMPDIR"), write, "ok"))
    assert run.requests[-1].results[-1].text == "hi\n"
    assert not Path(run.requests[1].results[0].text.strip()).exists()


async def test_a_read_only_agent_has_the_one_folder_that_vite_needs(project, shell):
    project.write("node_modules/vite/index.js", "")
    touch = "touch node_modules/{}/x"
    _, results = await shell(touch.format(".vite-temp"), touch.format("vite"), agent="ask")
    assert [result.is_error for result in results] == [False, True]


async def test_caches_last_from_one_session_to_the_next(shell):
    await shell('mkdir -p "$XDG_CACHE_HOME/t" && echo kept > "$XDG_CACHE_HOME/t/note"')
    assert (await shell('sort "$XDG_CACHE_HOME/t/note"', agent="ask"))[1][0].text == "kept\n"


@pytest.mark.parametrize("how", ["sandbox", "yes", "rule"])
async def test_the_system_enforces_a_denied_path(project, shell, tmp_path, python, how):
    rules = {"edit": {"migrations/*": "deny", "*.lock": "deny"}, "read": {"secrets/": "deny"}}
    project.configure(permissions=rules | ({"bash": "allow"} if how == "rule" else {}))
    for name in ("migrations/1.sql", "app/deps.lock", "app/secrets/key"):
        project.write(name, "old\n")
    commands = [
        "sed -i s/old/new/ migrations/1.sql",
        "touch migrations/2.sql",
        "rm -r migrations",
        "mv migrations other",
        "mv app $TMPDIR/app || mv app other",
        "cp a.txt new.lock",
        python("open('app/deps.lock', 'w')"),
        python("print(open('app/sec' + 'rets/key').read())"),
        "grep -r old app | grep key",
    ]
    _, results = await shell(*commands, "touch fine ../beside", yes=how == "yes")
    assert list(failures(commands, results[:-1])) == commands
    for name in ("migrations/1.sql", "app/deps.lock", "app/secrets/key"):
        assert project.read(name) == "old\n"
    assert (project.root / "fine").exists()
    assert (tmp_path / "beside").exists() == (how != "sandbox")


@pytest.mark.parametrize("yes", [False, True])
async def test_what_may_not_be_read_comes_out_by_no_usual_way(project, shell, python, yes):
    project.configure(permissions={"read": {"my secrets/": "deny", "*.key": "deny"}})
    for name in ("app/my secrets/plan", "a/b/c.key"):
        project.write(name, "plum\n")
    project.commit()
    project.write("move.sh", "mv a/b/c.key x; ln a/b/c.key y; mv a $TMPDIR; cat x y $TMPDIR/a/b/*")
    _, results = await shell(
        "git log -p",
        "git grep plum HEAD",
        "git show HEAD:a/b/c.key",
        "sh move.sh",
        python("print(open('a/b/c.' 'key', 'r+').read())"),
        "echo added >> a/b/c.key",
        yes=yes,
    )
    assert "+one" in results[0].text
    assert not [result.text for result in results if "plum" in result.text]
    assert project.read("a/b/c.key") == "plum\nadded\n"


async def test_a_path_that_a_rule_asks_about_is_out_of_reach(project, shell, python):
    project.configure(permissions={"edit": {"docs/": "ask"}, "read": {"*.log": "ask"}})
    project.write("docs/a.md", "old")
    project.write("x.log", "private")
    run, results = await shell(
        python("open('docs/a.md', 'w')"), python("print(open('x.l' 'og').read())"), "cat x.log"
    )
    assert all(result.is_error and "private" not in result.text for result in results)
    assert project.read("docs/a.md") == "old"
    assert run.result["refused"] == [{"action": "bash", "subject": "cat x.log"}]


async def test_a_copy_can_write_itself_but_not_the_original(project):
    project.write("build.sh", f"echo x >> {project.root}/a.txt")
    workflow = call(
        "workflow",
        task="work",
        agents={"coder": {"role": "code", "write": True}},
        steps=[{"times": 1, "copy": True, "steps": [{"run": "coder"}]}],
    )
    commands = ["sh build.sh", "echo x > .git/config", "git log && ls && echo made > made.txt"]
    calls = [call("bash", command=command) for command in commands]
    run = await project.run("go", [workflow, calls, "done", "ok"])
    assert [result.is_error for result in run.requests[2].results] == [True, True, False]
    assert (project.read("a.txt"), project.read("made.txt")) == ("one\n", "made\n")


async def test_the_first_landlock_names_the_way_to_move_a_file(
    shell, python, mechanism, monkeypatch
):
    if mechanism != "landlock":
        pytest.skip("bubblewrap does without that version")
    monkeypatch.setitem(support._found, mechanism, support.support()._replace(landlock=1))
    _, (renamed, moved) = await shell(
        "mkdir d; " + python("import os; os.rename('a.txt', 'd/a.txt')"), "mv a.txt d; ls d"
    )
    assert "use `mv`" in renamed.text
    assert moved.text == "a.txt\n"
