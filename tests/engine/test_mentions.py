"""`@file` in a prompt attaches the file."""

import io

from PIL import Image

from oceancode.testing import Reply, call


def attached(run):
    return [each["attached"] for each in run.of("message") if "attached" in each]


async def test_named_files_are_attached_once_and_count_as_read(project):
    project.write("calc.py", "\ufeffreturn a - b\r\n")
    project.write("my notes.md", "the notes\n")
    project.write("src/x.py", "")
    project.write("fenced.py", "not this\n")
    prompt = (
        'Fix @calc.py:1, as in (@"my notes.md") and @./calc.py. See @src/ @property me@calc.py @ @/'
        "\n```\n@fenced.py\n```"
    )
    script = [call("write", path="calc.py", content="return a + b\n"), "Done."]
    run = await project.run(prompt, script, yes=True)
    assert attached(run) == ["calc.py", "my notes.md", "src/"]
    assert run.requests[0].last.startswith(prompt)
    assert "1\treturn a - b" in run.requests[0].last
    assert run.requests[1].text.count("the notes") == 1
    assert "a + b" in project.read("calc.py")
    assert run.result["warnings"] == []


async def test_only_what_is_read_unasked_is_attached_even_under_yes(project, tmp_path):
    project.configure(permissions={"read": {"vault/*": "deny"}})
    project.write("vault/plan.txt", "the denied words")
    project.write(".env", "TOKEN=the-private-words")
    project.write("blob.bin", b"\0\1\2")
    (outside := tmp_path / "outside.txt").write_text("the outer words")
    (project.root / "link").symlink_to(".env")
    run = await project.run(
        f"See @vault/plan.txt @.env @blob.bin @{outside} @link", ["Done."], yes=True
    )
    assert "words" not in run.requests[0].text
    assert sum("was not attached" in each for each in run.result["warnings"]) == 4


async def test_lines_can_be_named_and_marks_around_a_name_do_not_hide_it(project):
    project.write("long.txt", "".join(f"line {n}.\n" for n in range(1, 9000)))
    for name in "abcd":
        project.write(name, name)
    run = await project.run("@long.txt:4000-4001, @a,@b '@c' **@d** @long.txt#L8999", ["Done."])
    assert attached(run) == ["long.txt", *"abcd", "long.txt"]
    shown = [n for n in (1, 3999, 4000, 4001, 4002, 8999) if f"line {n}." in run.requests[0].text]
    assert shown == [4000, 4001, 8999]


async def test_a_prompt_during_a_run_attaches_too_and_an_image_only_once(project):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    project.write("shot.png", picture.getvalue())
    project.write("a.txt", "alpha\n")
    script = [Reply(calls=[call("glob", pattern="*")], delay=0.2), "Done."]
    async with project.open(script) as user:
        user.prompt("see @shot.png")
        await user.until("message", lambda each: "attached" in each)
        user.send({"type": "prompt", "text": "and @a.txt @shot.png", "images": ["shot.png"]})
        run = await user.finish()
    assert attached(run) == ["shot.png", "a.txt"]
    assert sum(len(each.get("images", ())) for each in run.of("message")) == 2


async def test_too_many_files_are_left_out_by_name(project):
    project.configure(tideline={"tokens": 20_000})
    for number in range(5):
        project.write(f"{number}.txt", "a line of text\n" * 1500)
    run = await project.run(" ".join(f"@{n}.txt" for n in range(5)), ["Done."])
    assert attached(run) == ["0.txt"]
    assert run.result["warnings"] == [
        "not attached, since there is no room for more: 1.txt, 2.txt, 3.txt, 4.txt"
    ]
    assert not run.of("cut")


async def test_a_scripts_agents_get_the_users_files_but_not_those_in_a_report(project):
    project.write("brief.md", "the brief\n")
    project.write("other.md", "the other\n")
    steps = '[{"run": "a"}, {"run": "b"}]'
    agents = '{"a": {"prompt": "A"}, "b": {"prompt": "B"}}'
    project.write(
        ".oceancode/modes/two.jsonc", f'{{"flow": "script", "agents": {agents}, "steps": {steps}}}'
    )
    run = await project.run("Follow @brief.md", ["See @other.md", "Done."], mode="two")
    assert "@other.md" in run.requests[1].text
    assert attached(run) == ["brief.md", "brief.md"]
    assert all("the brief" in each.text for each in run.requests)
