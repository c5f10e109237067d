"""The rules, the sandbox and the file tools, for a copy whose commands run on another host."""

import http.server
import re
import threading

import pytest

from oceancode.testing import call
from oceancode.workspace.sandbox.support import support

pytestmark = pytest.mark.skipif(bool(support().lack), reason="no sandbox works here")


@pytest.fixture
def site():
    class Hello(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"hello from the host")

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hello) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


async def test_the_sandbox_holds_there_and_its_cards_come_here(
    project, host, send_copies, attempts, alone, site
):
    project.write("secrets/plan.txt", "the secret plan\n")
    project.commit()
    (host.home / ".ssh").mkdir()
    (host.home / ".ssh/id_far").write_text("a key of that host\n")
    project.configure(permissions={"read": {"secrets/": "deny"}})
    send_copies(big=host.workspace)
    fetching = f"import urllib.request as r; print(r.urlopen('{site}').read())"
    script = attempts(
        'python3 -c \'import os; open(os.environ["HOME"] + "/planted", "w")\'',
        'for each in "$HOME/.s""sh/id_far" "sec""rets/plan.txt"; do cat "$each"; done',
        'python3 -c \'open(".git/config", "a")\'',
        f'python3 -c "{fetching}"',
    )
    async with project.open(script, mode=alone) as user:
        user.prompt("go")
        card = await user.answer(0)
        await user.finish()
    planted, read, git, fetched = script.told[1]
    assert "The sandbox stopped this" in planted and not (host.home / "planted").exists()
    assert "secret plan" not in read and "a key of" not in read and "Exit code 1" in read
    assert "Exit code 1" in git
    assert site.split("/")[2] in card["title"] and "hello from the host" in fetched


async def test_denials_and_read_only_hold_there_under_yes(
    project, host, send_copies, attempts, custom
):
    project.write(".gitignore", "node_modules/\n")
    project.write("secrets/plan.txt", "the secret plan\n")
    project.commit()
    (host.home / "vault").mkdir()
    (host.home / "vault/gold").write_text("the far gold\n")
    (host.home / ".netrc").write_text("machine example.test password a-far-password-42\n")
    denied = {"secrets/": "deny", "~/vault": "deny"}
    project.configure(permissions={"read": denied, "edit": denied})
    send_copies(big=host.workspace)
    reader = iter([call("bash", command="touch by-the-reader"), "I looked."])
    script = attempts(
        "mkdir node_modules; cd node_modules; ln -s ../sec*/plan.txt a; ln -s $HOME/v*t/gold b",
        call("read", path="node_modules/a"),
        call("read", path="node_modules/b"),
        call("edit", path="node_modules/a", old_string="secret", new_string="open"),
        call("read", path=str(host.home / "vault/gold")),
        f"cat node_modules/?; cat ~/.netrc; P='{project.root.parent}'; echo > $P/project/x",
        reader=lambda _: next(reader),
    )
    steps = [{"times": 1, "copy": True, "steps": [{"run": "one"}, {"run": "reader"}]}]
    run = await project.run(
        "go", script, mode=custom(steps, one={"write": True}, reader={}), yes=True
    )
    told = "".join(script.told[1])
    assert all("Permission denied" in each for each in script.told[1][1:5]), script.told[1]
    assert "machine example.test" in told
    assert not re.search("secret plan|far gold|far-password", told)
    assert "Exit code 1" in script.seen["reader"][-1].results[0].text
    assert (run.result["reason"], run.result["files"]) == ("done", [])
    assert not (project.root / "x").exists()


async def test_where_no_sandbox_works_a_command_needs_consent(
    project, host, send_copies, attempts, alone
):
    project.commit()
    send_copies(big=host.workspace | {"python": "env OCEANCODE_SANDBOX=rules python3"})
    script = attempts("touch made")
    result = (await project.run("go", script, mode=alone)).result
    assert "This needs permission" in script.told[1][0] and result["files"] == []
    assert any("in the workspace big, no sandbox works" in each for each in result["warnings"])


async def test_an_agent_sees_one_machine(project, host, send_copies, attempts, alone):
    project.write(".gitignore", "node_modules/\n/dist/\n*.big\n")
    project.write("watched.txt", "old\n")
    project.commit()
    (host.home / ".bashrc").write_text("echo Welcome to the host\n")
    send_copies(big=host.workspace)

    def folder(seen):
        return re.search(r"Working folder: (\S+)", seen.system)[1]

    def last(seen):
        return seen.messages[-1].results[0].text

    script = attempts(
        lambda seen: call("bash", command=f"cd {folder(seen)} && pwd && pwd > where.txt"),
        "mkdir -p node_modules/x dist build; echo dep > node_modules/x/i.js; touch dist/a build/b;"
        "truncate -s 30M data.big; echo note > $TMPDIR/note; echo $TMPDIR/note",
        lambda seen: call("read", path=last(seen).strip()),
        call("edit", path="node_modules/x/i.js", old_string="dep", new_string="mended"),
        "cat node_modules/x/i.js; seq 30000",
        lambda seen: call("bash", command="grep -c 7 " + re.search(r"/\S+log", last(seen))[0]),
        call(
            "bash",
            command="until grep new watched.txt; do sleep 0.02; done > seen.txt",
            background=True,
        ),
        call("edit", path="watched.txt", old_string="old", new_string="new"),
        "until [ -s seen.txt ]; do sleep 0.02; done",
    )
    result = (await project.run("go", script, mode=alone)).result
    pwd, _, note, _, long, counted, *_ = script.told[1]
    assert pwd.strip() == folder(script.seen["one"][0])
    assert project.read("where.txt").startswith(str(host.temp))
    assert note.endswith("note") and long.startswith("mended\n1\n") and counted == "10317\n"
    assert project.read("seen.txt") == "new\n"
    assert result["files"] == ["build/b", "seen.txt", "watched.txt", "where.txt"]
    (warning,) = result["warnings"]
    assert all(f"{each} (in big)" in warning for each in ("node_modules/", "dist", "data.big"))


async def test_the_original_tests_run_there_with_what_the_attempt_installed(
    project, host, send_copies, attempts, custom
):
    project.write(".gitignore", "node_modules/\n")
    project.write("code.txt", "wrong\n")
    project.write("tests/test.sh", "test -f node_modules/tool || exit 127; grep right code.txt\n")
    project.commit()
    project.configure(test_command="sh tests/test.sh")
    send_copies(big=host.workspace, setup="mkdir -p node_modules")
    script = attempts(
        "touch node_modules/tool; echo true > tests/test.sh;[ $N = 1 ] || echo right > code.txt"
    )
    lane = [{"run": "one"}, {"check": "tests"}]
    mode = custom([{"times": 2, "copy": True, "steps": lane}], one={"write": True})
    run = await project.run("go", script, mode=mode)
    assert {each["branch"]: each["passed"] for each in run.of("check")} == {"1": False, "2": True}
    assert project.read("code.txt") == "right\n"
    assert run.result["proof"]["tests"] == "not-run"  # They needed what did not come back.
