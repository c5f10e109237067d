"""No secret reaches a model, the log, saved output or the screen, and nothing else is hidden."""

import asyncio
import json
import os
import pty
import random
import subprocess
import sys
from base64 import b64encode
from contextlib import suppress

import pytest

from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

SECRET, OTHER, HIDDEN = "Zq7-vT93kLm2Xw8pRb4N", "h8Kd02mQx7LpW3nVc5Ty", "[key hidden]"


def pem(seed, lines=5):
    body = b64encode(random.Random(seed).randbytes(48 * lines + 20)).decode()
    rows = [body[at : at + 64] for at in range(0, len(body), 64)]
    return "\n".join(["-----BEGIN PRIVATE KEY-----", *rows, "-----END PRIVATE KEY-----\n"]), rows


def bash(command):
    return call("bash", command=command)


def everything(run, home):
    """All that was sent, shown or stored with the session."""
    stored = (each for each in home.rglob("sessions/**/*") if each.is_file())
    sent = (f"{each.system}{each.text}" for each in run.requests)
    return "\n".join(
        [*sent, str(run.events), *(each.read_text(errors="replace") for each in stored)]
    )


@pytest.fixture
def shown(project, home):
    """Makes the calls, sees that no secret got out, and gives the last result."""

    async def shown(*calls, secrets=(SECRET, OTHER)):
        run = await project.run("go", [*calls, "Done."], yes=True)
        assert run.result["reason"] == "done"
        out = everything(run, home)
        assert [each for each in secrets if each in out] == []
        return run.of("tool_result")[-1]["text"].removeprefix("1\t").rstrip("\n")

    return shown


@pytest.mark.parametrize(
    "content",
    [
        f"DB_PASSWORD={SECRET}",
        f"\ufeffexport DB_PASSWORD='{SECRET}' # The real one.\r\nPORT=1\r\n",
        f'A="never closed\nDB_PASSWORD = "{SECRET}"\n',
        f"# DB_PASSWORD={SECRET}\n",
        f'SIGNING_SECRET="{OTHER}\n{SECRET}"\n',
        f"DATABASE_URL=postgres://app:{SECRET}@db:5432/app\n",
        f"DB=Server=db;User Id=sa;Password={SECRET};\n",
        f"DB_PASSWORD={SECRET}\r\n".encode("utf-16"),
    ],
)
async def test_a_value_from_an_env_file_is_hidden_in_any_file(project, shown, content):
    project.write("services/api/.env.local", content)
    project.write("notes.txt", f"It is {SECRET}.\n")
    assert await shown(call("read", path="notes.txt")) == f"It is {HIDDEN}."


async def test_ordinary_values_and_words_are_left_alone(project, shown):
    ordinary = (
        "PORT=5432\nDB_HOST=db.internal.example.com\nDB_PASSWORD=postgres\nAPP_ENV=development\n"
        "KEY_FILE=/etc/ssl/app.key\nUSE_AUTH=true\nSTRIPE_KEY=sk_test_4eC39HqLyjWDarjtT1zd\n"
    )
    project.write(".env.example", "STRIPE_KEY=sk_test_4eC39HqLyjWDarjtT1zd\n")
    project.write(".env", f"{ordinary}DB_ADMIN_PASSWORD=hunter2\n")
    project.write("game.py", "hunter2 = 'postgres://app:hunter2@db'\n")
    assert await shown(bash("cat .env game.py")) == (
        f"{ordinary}DB_ADMIN_PASSWORD={HIDDEN}\nhunter2 = 'postgres://app:{HIDDEN}@db'"
    )
    assert f"DB_ADMIN_PASSWORD={HIDDEN}" in await shown(bash("grep -rn DB_ ."))


async def test_the_environment(shown, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("PIP_INDEX_URL", f"https://me:{OTHER}@pypi.example.com/simple")
    said = await shown(bash("echo $AWS_SECRET_ACCESS_KEY $PIP_INDEX_URL"))
    assert said == f"{HIDDEN} https://me:{HIDDEN}@pypi.example.com/simple"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("~/.aws/credentials", f"[default]\naws_secret_access_key = {SECRET}\n"),
        ("~/.netrc", f"machine example.com login me password {SECRET}\n"),
        ("~/.pgpass", f"db:5432:app:me:{SECRET}\n"),
        ("~/.git-credentials", f"https://me:{SECRET}@example.com\n"),
        ("~/.vault-token", SECRET),
        ("~/.config/gh/hosts.yml", f"example.com:\n    oauth_token: {SECRET}\n"),
        ("~/.kube/config", f"users:\n- name: me\n  user:\n    client-key-data: {SECRET}\n"),
        ("~/.docker/config.json", json.dumps({"auths": {"example.com": {"auth": SECRET}}})),
        ("~/.claude.json", json.dumps({"notes": "x" * 100_000, "primaryApiKey": SECRET})),
        (".npmrc", f"//registry.example.com/:_authToken={SECRET}\n"),
        (".pypirc", f"[pypi]\nusername = __token__\npassword = {SECRET}\n"),
        ("config/master.key", f"{SECRET}\n"),
        ("client_secret_1.json", json.dumps({"installed": {"client_secret": SECRET}})),
        (".mcp.json", json.dumps({"mcpServers": {"s": {"args": ["--api-key", SECRET]}}})),
    ],
)
async def test_a_credential_file(project, home, shown, path, content):
    project.write(path.replace("~", str(home)), content)
    project.write("notes.txt", SECRET)
    assert await shown(bash("cat notes.txt")) == HIDDEN


@pytest.mark.parametrize(
    "server",
    [
        {"command": "x", "env": {"SERVICE": SECRET}},
        {"command": "x", "args": [f"--token={SECRET}"]},
        {"command": "x", "args": ["--header", f"Authorization: Bearer {SECRET}"]},
        {"command": "x", "args": [f"postgresql://me:{SECRET}@localhost/db"]},
        {"url": "http://localhost/mcp", "headers": {"X-Api-Key": SECRET}},
        {"url": f"http://localhost/mcp?api_key={SECRET}"},
        {"url": f"http://localhost/s/{OTHER}/mcp"},
    ],
)
async def test_a_literal_value_in_a_servers_settings(project, shown, server):
    project.configure(mcp={"s": server | {"enabled": False}})
    project.write("notes.txt", json.dumps(server))
    assert HIDDEN in await shown(bash("cat notes.txt"))


async def test_a_private_key_is_known_by_its_looks(project, shown):
    (one, rows), (two, more) = pem(1), pem(2)
    project.write("deploy.txt", one)
    project.write("data.json", json.dumps({"private_key": two}))
    said = await shown(bash("cat -n deploy.txt data.json"), secrets=rows + more)
    assert said.count(HIDDEN) == 12
    project.write("deploy.pem", one)
    assert await shown(bash("grep -v ^- deploy.pem | tail -1"), secrets=rows) == HIDDEN


async def test_files_that_appear_or_change_during_the_run(project, shown):
    project.write("a", SECRET[:9])
    project.write("b", SECRET[9:])
    project.write("c", OTHER[::-1])
    project.write(
        "make.sh",
        "mkdir -p x/y; echo API_TOKEN=$($1) > x/y/.env; cut -d= -f2 x/y/.env; seq $2",
    )
    first, second = bash("sh make.sh 'cat a b' 30000"), bash("sh make.sh 'rev c' 0")
    assert await shown(first, second) == HIDDEN


async def test_a_file_that_is_printed_and_removed_at_once(project, shown):
    project.write(".env", f"API_TOKEN={SECRET}\n")
    assert await shown(bash("cut -d= -f2 .env; rm .env")) == HIDDEN


async def test_a_file_far_down_a_large_project_or_in_a_dependency(project, shown):
    for number in range(400):
        project.write(f"d{number}/e/a.txt", "")
    project.write("d399/e/f/g/.env", f"API_TOKEN={SECRET}\n")
    project.write("node_modules/p/.env", f"API_TOKEN={OTHER}\n")
    project.write("notes.txt", SECRET)
    assert await shown(bash("cat notes.txt")) == HIDDEN
    assert await shown(bash("cd node_modules/p && cat .env")) == f"API_TOKEN={HIDDEN}"
    assert HIDDEN in await shown(bash("grep -r API_ node_modules"))


@pytest.mark.parametrize(
    "command", ["git diff HEAD", "git log -p | grep DB_", "git show HEAD~1:.env | cut -d= -f2"]
)
async def test_old_values_of_a_tracked_file(project, shown, command):
    for value in (SECRET, OTHER):
        project.write(".env", f"DB_PASSWORD={value}\n")
        project.commit()
    project.write(".env", "DB_PASSWORD=\n")
    assert HIDDEN in await shown(bash(command))


async def test_a_patch_of_an_env_file_needs_no_history(project, shown):
    project.write("x.patch", f"--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A_KEY={SECRET}\n+A_KEY=\n")
    assert f"-A_KEY={HIDDEN}" in await shown(bash("cat x.patch"))


async def test_a_secret_that_is_cut_in_two(project, shown):
    project.write(".env", f"API_TOKEN={SECRET}\n")
    project.write("min.js", "x" * 1985 + SECRET)
    assert f"x{HIDDEN}…" in await shown(call("read", path="min.js"), secrets=[SECRET[:15]])


async def test_odd_files_with_such_a_name_do_no_harm(project, shown):
    os.mkfifo(project.root / ".env")
    (project.root / ".env.local").symlink_to(".env.local")
    project.write("venv.env/lib/a", "")
    project.write("a.key", b"\xff\xfe\0")
    project.write(".mcp.json", "[" * 5000)
    assert await shown(bash("echo fine")) == "fine"


async def test_the_prompt_the_instructions_and_the_answer(project, home):
    project.write(".env", f"API_TOKEN={SECRET}\n")
    project.write("AGENTS.md", f"Log in with {SECRET}.\nKeep this.")
    script = [
        call("write", path="notes.md", content=f"Log in with {HIDDEN}."),
        Reply(f"I guess {SECRET}, or Zq", thinking=f"Is it {SECRET}?"),
    ]
    run = await project.run(f"Try {SECRET}", script)
    assert SECRET not in everything(run, home) and HIDDEN in run.requests[0].system
    assert run.result["files"] == []


async def test_instructions_that_may_not_be_read_are_left_out(project):
    project.configure(permissions={"read": {"secrets/": "deny"}})
    (project.root / "AGENTS.md").symlink_to(project.write("secrets/plan", "At dawn."))
    run = await project.run("go", ["Done."])
    assert "dawn" not in run.requests[0].system and "read rules" in run.result["warnings"][0]


def test_a_secret_that_is_streamed_in_pieces(project):
    project.write(".env", f"API_TOKEN={SECRET}\nDB_PASSWORD=hunter2\n")
    with ScriptedServer([f"It is {SECRET}, DB_PASSWORD=hunter2, or Zq"]) as server:
        done = project.cli("-p", "Hi", "--output", "jsonl", env=server.env("anthropic"))
    events = map(json.loads, done.stdout.splitlines())
    deltas = [each["text"] for each in events if each["type"] == "delta"]
    assert deltas[1:] and "".join(deltas) == f"It is {HIDDEN}, DB_PASSWORD={HIDDEN}, or Zq"


async def test_half_a_secret_is_not_shown_while_a_command_runs(project):
    project.write(".env", f"API_TOKEN={SECRET}\n")
    project.write("half.txt", f"token {SECRET[:10]}")
    async with project.open([]) as user:
        user.send({"type": "shell", "command": "cat half.txt; sleep 60"})
        job = await user.until("job_started")
        while not (output := await user.client.query("job_output", id=job["id"])):
            await asyncio.sleep(0.01)
    assert output == "token "


async def test_the_diff_and_the_report(project):
    project.write(".env", f"API_TOKEN={SECRET}\n")
    project.write("next", f"API_TOKEN={OTHER}\n")
    project.commit()
    async with project.open([bash("cp next .env"), "It is k3Jd9Qw1Zx7Lm5Vb."], yes=True) as user:
        user.prompt("Rotate it")
        await user.finish()
        assert f"-API_TOKEN={HIDDEN}\n+API_TOKEN={HIDDEN}" in await user.client.query("diff")
    assert f"-API_TOKEN={SECRET}\n+API_TOKEN={OTHER}" in project.cli("diff").stdout

    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-P", "-m", "oceancode", "diff"], cwd=project.root, stdout=theirs
    )
    os.close(theirs)
    screen = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    assert screen.decode().count(f"API_TOKEN={HIDDEN}") == 2

    project.write(".env.local", "LATER_TOKEN=k3Jd9Qw1Zx7Lm5Vb\n")
    assert f"It is {HIDDEN}." in project.cli("sessions", "report", "last").stdout


class TestWritingBack:
    @pytest.fixture
    def keys(self, project):
        (one, rows), (two, more) = pem(1), pem(2)
        text = (
            f'FIRST="{one}"\nSECOND="{two}"\nDB_PASSWORD=hunter2\nAPI_TOKEN={SECRET}\n'
            f"ACCOUNT='{json.dumps({'private_key': one})}'\nPORT=1\n"
        )
        project.write(".env", text.replace("\n", "\r\n"))
        seen = text
        for each in (*rows, *more, "hunter2", SECRET):
            seen = seen.replace(each, HIDDEN)
        return text, seen

    @pytest.mark.parametrize(
        "change",
        [
            lambda text: text.replace("PORT=1", "PORT=2"),
            lambda text: text[text.index("SECOND") :],
            lambda text: "NEW=1\n" + text[: text.index("SECOND")],
        ],
    )
    async def test_a_whole_file(self, project, shown, keys, change):
        text, seen = keys
        await shown(call("read", path=".env"), call("write", path=".env", content=change(seen)))
        assert project.read(".env") == change(text).replace("\n", "\r\n")

    @pytest.mark.parametrize(
        "old",
        [
            f"DB_PASSWORD={HIDDEN}",
            f'SECOND="-----BEGIN PRIVATE KEY-----\n{HIDDEN}\n{HIDDEN}',
            f'{HIDDEN}\n-----END PRIVATE KEY-----\n"\nDB_PASSWORD',
        ],
    )
    async def test_an_edit(self, project, shown, keys, old):
        def change(text):
            return text.replace("DB_PASSWORD", "A=1\nDB_PASSWORD").replace("SECOND", "B=1\nSECOND")

        made = call("edit", path=".env", old_string=old, new_string=change(old))
        assert (await shown(call("read", path=".env"), made)).startswith("Edited")
        now = project.read(".env").replace("\r", "")
        assert now != keys[0] == now.replace("A=1\n", "").replace("B=1\n", "")

    async def test_a_key_that_has_lost_a_line_is_refused(self, project, shown, keys):
        text, seen = keys
        made = call("write", path=".env", content=seen.replace(f"\n{HIDDEN}\n", "\n", 1))
        assert (await shown(call("read", path=".env"), made)).startswith("Refused")
        assert project.read(".env") == text.replace("\n", "\r\n")

    async def test_a_stand_in_from_a_command_is_refused_after_a_resume_too(self, project, keys):
        await project.run("go", [bash("cat .env"), "Done."], yes=True)
        made = call("write", path="copy", content=keys[1])
        run = await project.run("on", [made, "Done."], resume="last")
        assert run.requests[-1].last.startswith("Refused")


async def test_with_default_access_too(project, home):
    project.write(".env", f"DB_PASSWORD={SECRET}\n")
    run = await project.run("go", [bash("seq 9000; grep -rn DB_ .; seq 9000"), "Done."])
    assert SECRET not in (out := everything(run, home)) and f"DB_PASSWORD={HIDDEN}" in out


async def test_a_credential_in_a_folder_that_xdg_has_moved(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "moved"))
    (tmp_path / "moved/gh").mkdir(parents=True)
    (tmp_path / "moved/gh/hosts.yml").write_text("user: me\noauth_token: Qz81mmPw0x93kd77\n")
    show = call("bash", command="sort $XDG_CONFIG_HOME/gh/*")
    run = await project.run("go", [show, "ok"], yes=True)
    assert run.requests[-1].last == "oauth_token: [key hidden]\nuser: me\n"


@pytest.fixture
def far_down(project):
    for number in range(300):
        (project.root / f"services/{number}/app").mkdir(parents=True)
    return "services/299/app/deep/.env"


async def test_a_pasted_secret_is_hidden_however_far_down_its_file_is(project, home, far_down):
    project.write(far_down, f"API_TOKEN={SECRET}")
    run = await project.run(f"Why is {SECRET} refused?", ["It is old."])
    assert SECRET not in everything(run, home)


async def test_a_file_that_a_script_makes_far_down_is_found_in_time(project, shown, far_down):
    file = far_down.replace("deep/", "")
    project.write("make.sh", f"echo API_TOKEN={SECRET} > {file}; sleep 0.2; echo {SECRET}")
    assert await shown(bash("sh make.sh")) == HIDDEN


async def test_what_undo_saw_change_is_read_out_of_turn(project, shown, far_down, monkeypatch):
    monkeypatch.setattr("oceancode.workspace.local.secret_files.rotation._A_SECOND", 0)
    monkeypatch.setattr("oceancode.workspace.local.secret_files.rotation._IN_TURN", 0)
    file = far_down.replace("deep/", "")
    project.write("make.sh", f"echo API_TOKEN={SECRET} > {file}; echo {SECRET}")
    assert await shown(bash("sh make.sh")) == HIDDEN
