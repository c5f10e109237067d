import random
from pathlib import Path

from markdown_it import MarkdownIt

from oceancode.workspace.diffing import unified
from oceancode_acp.diffs import read_diff
from oceancode_acp.markup import escaped, fenced

ROOT, CWD = Path("/project"), Path("/project/src")


def test_the_hunks_of_any_diff_turn_the_old_text_into_the_new():
    rng = random.Random(1)
    odd = ["-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ No", "", " ", "\f"]
    for _ in range(300):
        lines = [f"{rng.choice(odd)}{n}" for n in range(rng.randrange(30))]
        changed = [rng.choice(odd) if rng.random() < 0.1 else each for each in lines]
        old, new = ("\n".join(each) + rng.choice(["", "\n"]) for each in (lines, changed))
        diff = unified("a b.py", old.encode(), new.encode())

        changes, text, rest = read_diff(diff, ROOT, CWD), "", old
        for hunk in changes.hunks:
            assert hunk.path == CWD / "a b.py"
            at = rest.index(hunk.old)
            text, rest = text + rest[:at] + hunk.new, rest[at + len(hunk.old) :]
        assert (text + rest, changes.notes) == (new, [])
        read_diff(diff[: rng.randrange(len(diff) + 1)], ROOT, CWD)


def test_the_names_in_a_diff_of_gits_are_those_of_the_files(project):
    names = ['a "b".txt', "a b.txt", "a\\é.txt"]
    for name in names:
        project.write(name, "old\n")
    project.commit()
    for name in names:
        project.write(name, "new\n")

    changes = read_diff(project.git("-c", "core.quotepath=false", "diff"), ROOT, CWD)

    assert [each.path for each in changes.hunks] == [ROOT / name for name in names]


def test_changes_without_lines_are_named():
    diff = (
        "diff --git a/old b/new\nrename from old\nrename to new\n"
        "diff --git a/empty b/empty\nnew file mode 100644\n"
        "diff --git a/pic b/pic\nBinary file pic differs\n"
        "diff --git a/gone b/gone\ndeleted file mode 100644\n"
        "--- a/gone\n+++ /dev/null\n@@ -1,9 +0,0 @@\n-x\n[The rest of its diff is left out.]\n"
    )
    changes = read_diff(diff, ROOT, CWD)

    assert [(each.path, each.old, each.new) for each in changes.hunks] == [
        (ROOT / "gone", "x\n", "")
    ]
    assert changes.notes == [
        "new: rename from old",
        "empty: new file",
        "pic: Binary file pic differs",
        "[The rest of its diff is left out.]",
    ]


def test_text_stays_text_in_markdown():
    rng, parser = random.Random(2), MarkdownIt("commonmark").enable(["strikethrough", "table"])
    pieces = [*"\\`*_[]()<>&~|#+-=!. a1", "```", "<b>", "&amp;", "1. ", "__"]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 9))).strip() or "a"
        _, inline, _ = parser.parse(escaped(text))
        assert [(each.type, each.content) for each in inline.children] == [("text", text)]
        assert [each.content for each in parser.parse(fenced(text))] == [f"{text}\n"]
