"""Race over a real sshd, and in real containers, with default settings."""

import re

from oceancode.testing import call

KEY = "sk-ant-stays-on-this-machine-0123456789"


async def race(project, script, **options):
    async with project.open(script, mode="race", **options) as user:
        user.prompt("solve it")
        card = await user.until("ask")
        assert card["kind"] == "pick", card
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        return [each["label"] for each in card["options"]], await user.finish()


async def test_a_race_over_ssh(
    project, host, send_copies, attempts, copies, fingerprint, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    project.write(".gitignore", ".env\nnode_modules/\n_version.py\n")
    project.write("a.txt", "one\n")
    project.write("old.txt", "old\n" * 50)
    project.commit()
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    project.git("config", "http.extraHeader", "Authorization: Bearer in-the-git-settings")
    project.write("a.txt", "one\nunstaged\n")
    project.write("untracked.txt", "untracked\r\n")
    project.write("_version.py", "generated\n")
    project.write(".env", "TOKEN=never-leaves-home-123\n")
    project.write("node_modules/x/index.js", "built for this machine\n")
    project.configure(test_command='test -n "$SSH_CONNECTION" && ! grep -q 1 answer.txt')
    send_copies(big=host.workspace, setup="mkdir -p node_modules/y && touch node_modules/y/i.js")
    script = attempts(
        "cat a.txt untracked.txt _version.py; ls -A . node*; git status --short;"
        "git log --oneline | wc -l",
        f"grep -c {KEY[:12]} /proc/self/environ; grep -c Bearer .git/config; echo $FAR_DB_PASSWORD",
        call("write", path="src/made.py", content="by a tool\n"),
        r'echo $N > answer.txt; printf "\0%s" $N > logo.bin; mv old.txt new.txt; chmod +x a.txt;'
        "ln -s src/made.py link; cat link",
        call("read", path="answer.txt"),
    )
    before = fingerprint(".git")
    labels, run = await race(project, script)

    seen, secrets, _, made, read = script.told[2]
    assert seen.startswith("one\nunstaged\nuntracked\ngenerated\n") and seen.endswith("\n1\n")
    assert " M a.txt\nA  staged.txt\n" in seen
    assert ".env" not in seen and "node_modules:\ny\n" in seen
    assert re.fullmatch(r"0\n0\n\[key hidden\]\n", secrets)
    assert (made, read.split()[-1]) == ("by a tool\n", "2")
    assert "tests passed" in labels[0] and "tests failed" in labels[2]
    assert run.result["reason"] == "done" and not run.result["warnings"]
    assert run.result["proof"]["tests"] == "passed"
    changed = ["a.txt", "answer.txt", "link", "logo.bin", "new.txt", "old.txt", "src/made.py"]
    assert run.result["files"] == changed
    assert (project.read("logo.bin"), project.read("link")) == ("\x002", "by a tool\n")
    assert (project.root / "a.txt").stat().st_mode & 0o100
    assert fingerprint(".git") == before
    assert host.is_clear() and not copies()


async def test_a_race_in_containers_of_which_one_has_no_image(
    project, podman, send_copies, attempts
):
    project.write("a.txt", "one\n")
    project.commit()
    project.configure(test_command="grep -q tiny /etc/image")
    missing = podman.workspace | {"container": "localhost/missing"}
    send_copies(["box", "box", "lost"], box=podman.workspace, lost=missing)
    script = attempts(
        f"cat /etc/image a.txt > answer.txt; echo $N >> answer.txt; ls {project.root.parent}",
        "touch /etc/more",
    )
    labels, run = await race(project, script)

    assert sorted(script.told) == [1, 2]
    assert "No such file" in script.told[2][0] and "Permission denied" in script.told[2][1]
    assert "tests passed" in labels[0]
    assert (run.result["reason"], project.read("answer.txt")) == ("done", "tiny\none\n2\n")
    assert re.search(
        "lost could not be reached: .*localhost/missing: image not known",
        script.seen["judge"][0].task,
    )
    assert not podman.containers()
