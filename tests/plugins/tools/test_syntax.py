"""A change that breaks a file's syntax says so, and no other change does."""

import random
from pathlib import PurePath

import pytest

from oceancode.testing import call
from oceancode_tools.syntax import describe, new_fault

# Each has a sound text, the piece whose loss breaks it, and the line that is then named.
BREAKS = {
    "a.py": ("def f():\n    g(1)\n    return 2\n", ")\n   ", 2),
    "indent.py": ("if a:\n    b\n", "    ", 2),
    "f.py": ("x = 1\nprint(f'{x}' )\n", " )", 2),
    "tool": ("#!/usr/bin/env python3\nif a:\n    b\n", ":", 2),
    "a.json": ('{\n"a": 1,\n"b": 2\n}\n', ",", 3),
    "comma.json": ('{\n"a": [1,2]\n}\n', "2", 2),
    "tsconfig.json": ('{\n// why\n"a": 1 ,\n"b": 2,\n}\n', " ,", 4),
    "a.toml": ('a = 1\nb = "x"\n', 'x"', 2),
    "a.yml": ("on: ${{ x }}\nb: [1]\nc: 2\n", "]", 3),
    "a.xml": ("<a>\n<b></b>\n</a>\n", "</b>", 3),
    "a.js": ("let a = 1\nf(a, 2);\n", ",", 2),
    "a.jsx": ("let a\nlet b = <A style={{ b }}>it's</A>\n", "/", 2),
    "a.ts": ("let a: number\nlet b: Array<string> = []\n", "]", 2),
    "a.tsx": ("let a: number\nlet b = <A c={1} />\n", "}", 2),
    "a.go": ("package a\nfunc f() { g(1) }\n", " }", 2),
    "a.rs": ("fn f() {\n    let a = 1;\n    g(a)\n}\n", ";", 2),
    "A.java": ("class A {\n  int a = 1;\n}\n", ";", 2),
    "a.rb": ("def f\n  1\nend\n", "end", 1),
    "a.sh": ("if a; then\n  b\nfi\n", "fi", 1),
    "a.c": ("#define B {\nint f() {\n  g(\"}\", '(' );\n}\n", " )", 4),
    "a.cs": ("class A {\n  void F() { G(); }\n}\n", " }", 1),
    "a.php": ("<p>:)</p><?php\nfunction f() {\n  g(); }\n", " }", 2),
    "a.kt": ("fun f() {\n  g(1) }\n", " }", 1),
    "a.swift": ('func f() {\n  g("\\(a)") }\n', " }", 1),
    "a.css": ("a { b: url(//x/y) }\nc { d: '}'; }\n", "; }", 2),
}


@pytest.mark.parametrize("name", BREAKS)
@pytest.mark.parametrize("saved", [b"\n", b"\r\n"])
def test_a_break_is_found_and_a_file_that_was_broken_is_let_be(name, saved):
    text, piece, line = BREAKS[name]
    path, start = PurePath(name), b"\xef\xbb\xbf" * (saved == b"\r\n")
    sound, broken = (
        start + each.encode().replace(b"\n", saved) for each in (text, text.replace(piece, "", 1))
    )
    assert new_fault(path, None, sound) is None
    assert new_fault(path, sound, broken).line == line
    assert new_fault(path, broken, broken + saved) is None


DIALECTS = {
    "generic.py": "type A[T] = list[T]\ndef f[T](a: T): ...\n",
    "quotes.py": 'f"{a["b"]}"\n',
    "template.py": 't"{a}"\n',
    "except.py": "try: a\nexcept A, B: b\n",
    "escape.py": '"\\d"\n',
    "jinja.py": "import {{ name }}\n",
    "tsconfig.base.json": '{"a": [1,],}',
    "other.json": '/* why */ {"a": "//", // so\n}',
    "lines.json": '{"a": 1}\n{"a": 2}\n',
    "filled.json": '{"port": ${PORT}}',
    "empty.json": "",
    "helm.yaml": "{{- if .Values.a }}\na: b\n{{- end }}\nc: {{ .d }}: e\n",
    "tags.yaml": "a: !Ref b\n---\nc: !!python/object:os.x {}\n",
    "newer.toml": "a = {\n  b = 1,\n}\n",
    "entity.xml": "<a>&nbsp;</a>",
    "flow.js": "function f(a: number): string {}\n",
    "variance.ts": "interface A<in out T> {}\nexport type * from 'a'\n",
    "nested.ts": "f(`${g({ a: `)` })}`)\n",
    "branches.c": "#if A\nif (a) {\n#else\nif (b) {\n#endif\n}\n",
    "zsh.sh": "#!/bin/zsh\nfor a (b c) print $a\n",
    "notes.md": "1) {",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DIALECTS)
def test_a_dialect_raises_no_alarm(name):
    sound = next((t for n, (t, *_) in BREAKS.items() if n == f"a{PurePath(name).suffix}"), "")
    for before in (None, sound.encode()):
        assert new_fault(PurePath(name), before, DIALECTS[name].encode()) is None


def test_a_comment_breaks_a_file_that_never_takes_one():
    assert new_fault(PurePath("package.json"), b"{}", b"{\n// why\n}").line == 2


@pytest.mark.parametrize("name", BREAKS)
def test_no_content_makes_the_check_fail(name):
    pick = random.Random(name)
    pieces = [*BREAKS[name][0].encode().split(b" "), b"\xff", b"\r", b"\x0c", b"[" * 2000, b"'"]
    for _ in range(30):
        content = b" ".join(pick.choices(pieces, k=pick.randrange(12)))
        if fault := new_fault(PurePath(name), BREAKS[name][0].encode(), content):
            assert describe(fault, content).startswith("line ")


async def test_the_result_names_the_place_until_it_is_mended(project, use):
    def edit(old, new):
        return call("edit", path="a.py", old_string=old, new_string=new)

    project.write("a.py", "a = 1\nif a:\n    b = 2\n")
    broke, still, mended, new = await use(
        edit("a:", "a"),
        edit("2", "3"),
        edit("if a", "if a:"),
        call("write", path="new.ts", content="function f() {\n"),
    )
    assert broke.text == (
        "Edited a.py at line 2.\n"
        "It is saved, but now has a syntax error at line 2, column 5: expected ':'\n"
        "1\ta = 1\n2\tif a\n3\t    b = 2"
    )
    assert not broke.is_error
    assert "still has a syntax error at line 2" in still.text
    assert mended.text == "Edited a.py at line 2."
    assert "line 1, column 14: `{` is never closed" in new.text
