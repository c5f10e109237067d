"""`read`, `write` and `edit`, through the engine."""

import base64
import io
import json
import os

import pytest
from PIL import Image

from oceancode.testing import call


def picture(size, form="PNG"):
    Image.new("RGB", size, "teal").save(data := io.BytesIO(), form)
    return data.getvalue()


def edit(path, old, new, **more):
    return call("edit", path=path, old_string=old, new_string=new, **more)


@pytest.mark.parametrize("data", [b"a\nb\n", b"a\nb", b"a\r\nb\r\n", b"\xef\xbb\xbfa\r\nb\n"])
async def test_a_file_reads_the_same_however_it_was_saved(project, use, data):
    project.write("a.txt", data)
    (result,) = await use(call("read", path="a.txt"))
    assert result.text == "1\ta\n2\tb"


async def test_a_long_file_comes_in_pages(project, use):
    project.write("a.txt", "".join(f"line {n}\n" for n in range(1, 5001)))
    first, part, last, beyond = await use(
        call("read", path="a.txt"),
        call("read", path="a.txt", offset=2001, limit=1),
        call("read", path="a.txt", offset=5000, limit=10**30),
        call("read", path="a.txt", offset=10**30),
    )
    assert first.text.endswith("2000\tline 2000\n[Lines 1-2000 of 5000. Go on with offset=2001.]")
    assert part.text.startswith("2001\tline 2001\n[")
    assert last.text == "5000\tline 5000"
    assert "the file has 5,000" in beyond.text


async def test_a_huge_file_is_read_in_part_and_never_changed(project, use):
    project.write(".gitignore", "*.log")
    file = project.write("huge.log", b"x" * 40_000_000 + b"\nlast\n")
    read, edited, written = await use(
        call("read", path="huge.log"),
        edit("huge.log", "last", "first"),
        call("write", path="huge.log", content=""),
    )
    assert read.text.startswith(f"1\t{'x' * 2000}…\n2\tlast\n[Cut at 2000 characters: line 1.")
    assert all("over 32 MB" in result.text for result in (edited, written))
    assert file.stat().st_size == 40_000_006


@pytest.mark.parametrize("name", ["big.png", "big.webp", "no-suffix"])
async def test_an_image_is_scaled_on_entry(project, use, name):
    project.write(name, picture((4000, 1000), "WEBP" if name.endswith("webp") else "PNG"))
    (result,) = await use(call("read", path=name))
    image = Image.open(io.BytesIO(base64.b64decode(result.images[0].data)))
    assert image.width < 4000
    assert image.width / image.height == pytest.approx(4, rel=0.01)


async def test_what_is_no_text_is_named_for_what_it_is(project, use):
    project.write("src/deep/a.py", "")
    project.write("src/b.py", "")
    project.write("a.bin", bytes(range(256)))
    project.write("torn.png", picture((50, 50))[:60])
    os.mkfifo(project.root / "pipe")
    (project.root / "loop").symlink_to("loop")
    expected = {
        "src": "b.py\ndeep/\n[src is a folder.]",
        "src/b.py": "[The file is empty.]",
        "a.bin": "a.bin is not UTF-8 text (256 bytes",
        "torn.png": "cannot read the image",
        "pipe": "pipe is a named pipe",
        "/dev/zero": "/dev/zero is a device",
        "loop": "cannot read loop: Too many levels",
    }
    results = await use(*(call("read", path=path) for path in expected), yes=True)
    for result, words in zip(results, expected.values(), strict=True):
        assert result.text.startswith(words)


@pytest.mark.parametrize("path", ["calc.py", "src/clac.py", "lib/Calc.py", "/app/src/calc.py"])
async def test_an_invented_path_gets_the_real_one(project, use, path):
    project.write("src/calc.py", "")
    calls = [call("read", path=path), edit(path, "a", "b"), call("grep", pattern="a", path=path)]
    for result in await use(*calls, call("bash", command=f"cat {path}"), yes=True):
        assert result.text == f"{path} does not exist; did you mean src/calc.py?"


@pytest.mark.parametrize(
    "path",
    ["", "a\0b", "\ud800", "x" * 300, "x/" * 3000, "a.txt/b", "~nobody-at-all/x/"],
    ids=ascii,
)
async def test_an_impossible_path_is_each_tools_error(project, use, path):
    project.write("a.txt", "a")
    calls = [call("read", path=path), call("write", path=path, content=""), edit(path, "a", "b")]
    results = await use(*calls, call("grep", pattern="a", path=path or "\0"), yes=True)
    assert [(result.is_error, len(result.text) < 700) for result in results] == [(True, True)] * 4
    assert project.git("status", "--porcelain") == "?? a.txt\n"


async def test_write_makes_folders_and_the_user_sees_the_diff(project):
    run = await project.run("go", [call("write", path="a/b/c.txt", content="é\n"), "ok"])
    assert project.read("a/b/c.txt") == "é\n"
    assert run.of("tool_result")[0]["diff"].endswith("+++ b/a/b/c.txt\n@@ -0,0 +1,1 @@\n+é\n")
    assert run.result["files"] == ["a/b/c.txt"]


async def test_an_edit_keeps_every_byte_and_link_that_it_does_not_name(project, use):
    file = project.write("a.sh", b"\xef\xbb\xbfone\r\ncaf\xe9\ntwo\r\nend")
    file.chmod(0o751)
    (project.root / "soft").symlink_to("a.sh")
    (project.root / "hard").hardlink_to(file)
    await use(edit("soft", "two", "two\nthree"))
    assert (
        project.root / "hard"
    ).read_bytes() == b"\xef\xbb\xbfone\r\ncaf\xe9\ntwo\r\nthree\r\nend"
    assert (file.stat().st_mode & 0o777, file.stat().st_nlink) == (0o751, 2)
    assert (project.root / "soft").is_symlink()


async def test_an_edit_that_does_not_fit_shows_the_real_text(project, use):
    project.write("a.py", "total = 1\ncount = 1\n")
    none, several, every = await use(
        edit("a.py", "totl = 1", "x"),
        edit("a.py", "1", "2"),
        edit("a.py", "1", "3", replace_all=True),
    )
    assert "1\ttotal = 1" in none.text
    assert "occurs 2 times" in several.text
    assert every.text == "Edited a.py in 2 places."
    assert project.read("a.py") == "total = 3\ncount = 3\n"


@pytest.mark.parametrize("look", [call("read", path="a.txt"), call("bash", command="cat a.txt")])
async def test_a_file_that_changed_since_it_was_read_is_not_overwritten(project, use, look):
    project.write("a.txt", "one\n")
    write = call("write", path="a.txt", content="mine\n")
    change = call("bash", command="echo theirs >> a.txt")
    results = await use(
        look, change, write, edit("a.txt", "one", "1"), write, look, write, yes=True
    )
    assert [result.is_error for result in results] == [0, 0, 1, 0, 1, 0, 0]
    assert "changed since you read it" in results[2].text
    assert results[5].text == "1\t1\n2\ttheirs"


@pytest.mark.parametrize(
    ("before", "refused"),
    [
        ([], True),
        ([call("bash", command="head -2 a.txt | cat")], True),
        ([call("bash", command="grep -v two a.txt")], True),
        ([edit("a.txt", "line 9", "nine")], True),
        ([call("read", path="a.txt")], False),
        ([call("bash", command="cd . && cat -n a.txt a.txt")], False),
        ([call("bash", command="cat > a.txt <<'EOF'\nmy\nown\nEOF")], False),
        ([call("bash", command="rm a.txt"), call("bash", command="seq 5 > a.txt")], False),
        ([call("bash", command="truncate -s0 a.txt")], False),
    ],
)
async def test_a_file_is_overwritten_only_once_it_was_seen(project, use, before, refused):
    project.write("a.txt", "one\r\ntwo\r\n\r\n" + "".join(f"line {n}\r\n" for n in range(10)))
    *_, result = await use(*before, call("write", path="a.txt", content="mine\n"), yes=True)
    assert (result.is_error, "you have not read it" in result.text) == (refused, refused)
    assert ("mine" in project.read("a.txt")) != refused


@pytest.mark.parametrize("meanwhile", [None, "1\n2\nnew\n4\n5\n6\n", "1\n2\n4\n5\n"])
async def test_a_resumed_session_knows_what_it_read_and_made(project, use, meanwhile):
    project.write("a.txt", "1\n2\n3\n4\n5\n")
    made = call("write", path="b.txt", content="b\n")
    await use(call("read", path="a.txt"), edit("a.txt", "3", "new"), made)
    if meanwhile:
        project.write("a.txt", meanwhile)
    writes = [call("write", path=name, content="mine\n") for name in ("a.txt", "b.txt")]
    *_, read, own = await use(*writes, resume="last")
    assert (read.is_error, own.is_error) == (bool(meanwhile), False)


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "cp1251"])
async def test_two_encodings_are_never_mixed(project, use, encoding):
    words = {"cp1252": "café", "shift_jis": "こんにちは世界", "cp1251": "привет"}[encoding]
    file = project.write("a.txt", f"{words}\nname = x\n".encode(encoding))
    refused, plain = await use(edit("a.txt", "= x", "= Jörg"), edit("a.txt", "= x", "= Joerg"))
    assert "not UTF-8" in refused.text and "`ö`" in refused.text
    assert not plain.is_error
    assert file.read_bytes() == f"{words}\nname = Joerg\n".encode(encoding)


async def test_a_write_keeps_one_encoding_and_says_if_that_is_another(project, use):
    project.write("a.txt", b"caf\xe9\n")
    project.write("damaged.txt", "é ü\n".encode() + b"\xff x\n")
    _, mixed, whole, damaged = await use(
        call("read", path="a.txt"),
        call("write", path="a.txt", content="caf\ufffd\nö\n"),
        call("write", path="a.txt", content="café\nö\n"),
        edit("damaged.txt", "x", "ö"),
    )
    assert (mixed.is_error, damaged.is_error) == (True, False)
    assert whole.text.endswith("is now UTF-8.")


@pytest.mark.parametrize(
    ("typed", "real"),
    [
        ("Shot 1.00 PM.txt", "Shot 1.00\u202fPM.txt"),
        ("caf\u00e9/a b.txt", "cafe\u0301/a\u00a0b.txt"),
        ('Ann\'s - "x".txt', "Ann\u2019s \u2013 \u201cx\u201d.txt"),
        ("a\u202fb.txt", "a b.txt"),
    ],
)
async def test_a_name_that_looks_the_same_is_taken_for_the_real_one(project, use, typed, real):
    project.write(real, "one\n")
    read, found, *changes = await use(
        call("read", path=typed),
        call("grep", pattern="one", path=typed),
        edit(typed, "one", "two"),
        call("write", path=typed, content="three\n"),
    )
    assert read.text == f"1\tone\n[The real name is {json.dumps(real)}.]"
    assert found.text == f"{real}:1:one"
    assert [each.is_error for each in changes] == [False, False]
    assert (project.read(real), (project.root / typed).exists()) == ("three\n", False)


async def test_a_lookalike_is_not_guessed_at_and_passes_the_rules(project, use):
    project.configure(permissions={"read": {"top\u00a0secret": "deny"}})
    for name in ("a\u00a0b", "a\u202fb", "top\u00a0secret", "my\u00a0docs/old"):
        project.write(name, "text\n")
    several, denied, _ = await use(
        call("read", path="a b"),
        call("read", path="top secret"),
        call("write", path="my docs/new", content="new"),
    )
    assert r'"a\u00a0b" and "a\u202fb" look the same' in several.text
    assert denied.text.startswith("Permission denied")
    assert project.read("my\u00a0docs/new") == "new"


async def test_a_change_made_while_the_card_is_open_is_kept(project):
    project.configure(permissions={"edit": "ask"})
    project.write("a.txt", "one\n")
    async with project.open([edit("a.txt", "one", "two"), "ok"]) as user:
        user.prompt("go")
        card = await user.until("ask")
        project.write("a.txt", "one, by the user\n")
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        run = await user.finish()
    assert card["body"].endswith("-one\n+two\n")
    assert "changed just now" in run.requests[-1].last
    assert project.read("a.txt") == "one, by the user\n"


async def test_reads_see_the_writes_before_them_and_none_after(project, use):
    read = call("read", path="a.txt")
    results = await use(
        call("write", path="a.txt", content="a"), read, read, edit("a.txt", "a", "b"), read
    )
    assert [result.text for result in results if result.name == "read"] == ["1\ta", "1\ta", "1\tb"]


@pytest.mark.parametrize(
    "path", [".env", ".git/HEAD", "oceancode.json", ".oceancode/modes/m.jsonc", "../out", "link"]
)
async def test_headless_a_guarded_file_is_left_alone_and_listed(project, path):
    project.configure(access="ask")
    (project.root / "link").symlink_to("../out")
    (project.root.parent / "out").write_text("{}")
    file = project.root / path if path == ".git/HEAD" else project.write(path, "{}")
    before = file.read_text()
    calls = [call("read", path=path), call("write", path=path, content="x"), edit(path, "q", "x")]
    run = await project.run("go", [[*calls, call("bash", command=f"cat {path}")], "ok"])
    assert all("needs permission" in result.text for result in run.requests[-1].results)
    listed = [each.partition(";")[0] for each in run.result["warnings"] if "permission" in each]
    assert listed == [
        f"needed permission to {what}"
        for what in (f"read `{path}`", f"change `{path}`", f"run `cat {path}`")
    ]
    assert file.read_text() == before
