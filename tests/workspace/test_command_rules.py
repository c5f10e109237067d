"""Verdicts on command lines. Nothing here is run."""

import re
import subprocess
import sys
from pathlib import Path

import json5
import pytest

from oceancode.settings.schema import PermissionSettings
from oceancode.workspace.permissions import Permissions
from oceancode.workspace.place import Place


@pytest.fixture
def place(tmp_path, monkeypatch):
    root = tmp_path / "project"
    (root / "src").mkdir(parents=True)
    (root / "bare").mkdir()
    for name in (".env", "a.txt", "src/b.py", "src/--output=x", "bare/HEAD", "bare/config"):
        (root / name).touch()
    (tmp_path / "elsewhere").mkdir()
    (root / "out.lnk").symlink_to(tmp_path / "elsewhere")
    monkeypatch.setenv("HOME", str(tmp_path))
    return Place(root, root)


def judge(place, line, bash=None, **others):
    return Permissions(PermissionSettings(bash=bash or {}, **others)).judge("bash", line, place)


def table(text):
    rows = (row.strip().partition(" ") for row in text.strip().splitlines())
    cases = [(level, line.strip().replace("⏎", "\n")) for level, _, line in rows]
    return pytest.mark.parametrize(("expected", "line"), cases)


RULES = {
    **dict.fromkeys(("git log*", "git show*", "tox*", "ls*", "find*"), "allow"),
    "mv *": "deny",
    "git push*": "deny",
    "*": "ask",
}


@table(r"""
    allow git log -3 && git show --stat
    allow ls "x && mv a b"
    allow ls src # ; mv a b
    allow tox -e py 2>&1
    allow tox >/dev/null 2>&-
    allow NO_COLOR=1 tox
    allow timeout -k 5 2m nice -n 5 env CI=true tox
    allow time tox "$TARGET"
    allow git --no-pager log
    allow ls \⏎  src
    allow tox <<'END'⏎mv a b $(mv a b)⏎END
    ask   cat a.txt
    ask   git log | tee log.txt
    ask   ls "$(mkdir made)"
    ask   git show >> patch.txt
    ask   > a.txt
    ask   PAGER=./mine git log
    ask   export PATH=.; ls
    ask   PATH=.; ls
    ask   for PATH in .; do ls; done
    ask   find src -type f -delete
    ask   sed -i.bak 1d a.txt
    ask   git -c core.pager=./mine log
    ask   git log --output=log.txt
    ask   git log 2>/dev/null --output=log.txt
    ask   ls && git log 2>&- --output=log.txt
    ask   lsblk
    ask   ./ls
    ask   "$PROGRAM" a.txt
    ask   ls "never closed
    ask   ls() { tox; }
    ask   ls | xargs grep mv
    ask   command -v mv
    deny  git log && mv a b
    deny  tox || mv -f a b
    deny  tox & mv a b
    deny  ls⏎mv a b
    deny  ls `mv a b`
    deny  ls "$(mv a b)"
    deny  ls <(mv a b)
    deny  (cd src; mv a b)
    deny  x=$(mv a b)
    deny  env -u X A=b mv a b
    deny  A=b mv a b
    deny  sudo -Eu root nohup mv a b
    deny  ls | xargs -0 -n 1 mv
    deny  ls | xargs -I{} mv {} b
    deny  sh -ec "ls; mv a b"
    deny  bash -o pipefail -c 'eval "mv a b"'
    deny  bash -c 'A=b mv a b'
    deny  bash -c -- '-x; mv a b'
    deny  bash -c +e -O extglob 'x=1; mv a b'
    deny  env -S 'A=b mv a b'
    deny  flock lock --command 'mv a b'
    deny  find . -exec ls {} + -exec mv {} b \;
    deny  uv run --with x mv a b
    deny  /usr/bin/mv a b
    deny  \mv a b
    deny  m""'v' a b
    deny  m\⏎v a b
    deny  while true; do mv "$a" b; done
    deny  if ls; then :; else mv a b; fi
    deny  f() { mv a b; }
    deny  ls <<END⏎`mv a b`⏎END
    deny  ls <<END⏎  $(mv a b)⏎END
    deny  ls <<END | mv a b⏎text⏎END
    deny  ls ${x:-`mv a b`}
    deny  mv a b; ls "never closed
    deny  git -C src -c a=b push origin
    deny  git >/dev/null push
""")
def test_under_rules(place, expected, line):
    assert judge(place, line, RULES).level == expected


@table(r"""
    allow echo step-1
    allow cat a.txt src/b.py | sort -u | uniq -c | head -n 3
    allow cd src && cat ../a.txt
    allow grep -rn /etc/passwd --exclude-dir=.git --include='*.py' .
    allow grep -e .env -A 2 a.txt
    allow rg -g '!.env' '^def .*\($' src
    allow find . -name '*.py' -not -path './.git/*'
    allow find . \( -name a -o -name b \) -type f
    allow sed -n '1,20p;/^class [A-Z]/,$p' a.txt
    allow sed -e 's/a/b/g' -e 's|/x|y|' a.txt
    allow awk -F: '$3 > 5 {print $1}' a.txt
    allow awk '/a/ || /b/' a.txt
    allow xxd -p a.txt; hexdump -C a.txt; git remote get-url origin
    allow wc -l *.txt src/*.py
    allow ls -la .env .git
    allow git status --short; git diff HEAD~1 -- a.txt; git log --format='%h /%s' @{u}..
    allow git -C src log -1 && git branch -a && git stash list
    allow diff <(sort a.txt) <(git show HEAD:a.txt)
    allow [ -f a.txt ] && echo "yes: ${USER:-me} $((1 + 2))" || echo no
    allow echo "$a ${b} ${c}⏎$(pwd) $((1))"
    allow [[ -d src && a == b ]]
    allow for n in 1 2; do echo "$n"; done
    allow set -euo pipefail; date +%s; printf '%s\n' "$x"
    allow cat ~/project/a.txt "$HOME/project/a.txt" < a.txt
    allow cat <<END⏎hello $USER⏎END
    allow echo "$(git rev-parse HEAD)" `pwd`
    ask   cat .env
    ask   cat .e*
    ask   cat .[e]nv
    ask   cat {.env,a.txt}
    ask   cat < .env
    ask   echo $(< .env)
    ask   cat /etc/passwd
    ask   cat out.lnk/x
    ask   ls *.lnk
    ask   ls .*
    ask   ls ~
    ask   ls ~root
    ask   cat $FILE
    ask   cd /; ls
    ask   cd; ls
    ask   cd -; ls
    ask   cd out.lnk
    ask   cd missing; cat ../a.txt
    ask   (cd src); cat ../a.txt
    ask   false && cd src; cat ../a.txt
    ask   cd src & cat ../a.txt
    ask   cd src | cat ../a.txt
    ask   cd src; for n in 1 2; do cd ..; done; ls
    ask   grep -f/etc/passwd a.txt
    ask   grep -e x .env
    ask   grep -- -x .env
    ask   rg --files /
    ask   git show HEAD:.env
    ask   git -C .. status
    ask   git diff --no-index a.txt /etc/passwd
    ask   pytest
    ask   env
""")
def test_by_default(place, expected, line):
    verdict = judge(place, line)
    assert verdict.level == expected
    assert verdict.reads_only if expected == "allow" else verdict.reason


@pytest.mark.parametrize(
    "line",
    r"""
    echo a > b
    echo a >& b
    echo a &> b
    cat <> b
    sort -uo b a.txt
    sort --out=b a.txt
    sort --random-source -- -o b a.txt
    sort $FLAGS a.txt
    uniq a.txt b
    uniq a.txt -c
    xxd -ps a.txt b
    awk '/a/ || /b/ {print | "x"}' a.txt
    sed -ni p a.txt
    sed 'w b' a.txt
    sed --expr 'w b' a.txt
    sed s/a/b/e a.txt
    sed 's/[/]/x/w b' a.txt
    awk '{print > "b"}' a.txt
    awk 'BEGIN {system("x")}'
    rg --pre ./x a
    find . -fprint b
    git branch new
    git branch -D old
    git tag v1
    git stash
    git diff -X --output=b
    git grep -Ovim a
    git -C bare log
    cd src; git diff *
    date -s 10:00
    date +%s -s 10:00
    printf -v PATH .
    printf %n PATH
    echo {PATH}>/dev/null
    echo ${PATH:=.} ${x@P}
    x='a[$(y)]'; echo $((x))
    x='a[$(y)]'; [[ x -eq 1 ]]
    test -v 'a[$(y)]'
    [ a > b ]
    LD_PRELOAD=x.so ls
    time -o b ls
    """.strip().split("\n    "),
)
def test_a_reader_that_writes_or_runs_something_is_none(place, line):
    verdict = judge(place, line)
    assert (verdict.level, verdict.reads_only) == ("ask", False)


@table("""
    allow make install && sed -i 1d a.txt > log.txt
    allow $PROGRAM $(cat "$FILE")
    allow python -c 'never closed
    ask   echo key >> .env
    ask   make > ../log.txt
    ask   cd .. && make
    ask   cat /etc/passwd
""")
def test_a_blanket_allow_leaves_paths_to_their_own_rules(place, expected, line):
    assert judge(place, line, "allow").level == expected


@table("""
    allow git push
    ask   $PROGRAM a
    ask   sh -c "$SCRIPT"
    ask   echo git push --force | sh -e
    allow bash build.sh
    ask   env A=b git -C . push --force
""")
def test_a_blanket_allow_lets_nothing_slip_past_another_rule(place, expected, line):
    assert judge(place, line, {"*": "allow", "git push --force*": "ask"}).level == expected


def test_the_manuals_examples(place):
    page = (Path(__file__).parents[2] / "docs/safety.md").read_text()
    rules = json5.loads(re.search(r"### Rules.*?```jsonc(.*?)```", page, re.S)[1])["permissions"]
    examples = dict(re.findall(r"^\| `(.*)` \| (allow|ask|deny) \|$", page, re.M))
    assert examples
    assert {line: judge(place, line, **rules).level for line in examples} == examples


def test_a_rule_that_names_a_risky_option_allows_it(place):
    assert judge(place, "sed -i 1d a.txt", {"sed*": "allow"}).level == "ask"
    assert judge(place, "sed -i 1d a.txt", {"sed -i*": "allow"}).level == "allow"


def test_a_deny_beats_a_narrower_allow_and_consent(place):
    permissions = Permissions(PermissionSettings(bash={"git *": "deny", "git log": "allow"}))
    permissions.grant("bash", ["git log", "*"])
    verdict = permissions.judge("bash", "git log", place)
    assert (verdict.level, verdict.reason) == ("deny", 'denied by the rule "git *"')


@pytest.mark.parametrize("line", ["cat .env", "cp .e* x", "sh -c 'base64 .env'", "ls > a.txt"])
def test_path_denials_reach_commands(place, line):
    assert judge(place, line, "allow", read={".env": "deny"}, edit="deny").level == "deny"


@table("""
    deny  cat ORIGINAL/a.txt
    deny  cp x ../project/new.txt
    deny  make --directory=../project
    deny  PYTHONPATH=../project/src pytest
    deny  echo x > ORIGINAL/a.txt
    deny  cd ../project
    deny  git -C ../project status
    deny  python -c "open('ORIGINAL/a.txt', 'w')"
    allow cp a.txt ORIGINAL-copy/b.txt
""")
def test_in_a_copy(place, tmp_path, expected, line):
    root = tmp_path / "project-copy"
    root.mkdir()
    copy = Place(root, root, original=place.root)
    assert judge(copy, line.replace("ORIGINAL", str(place.root)), "allow").level == expected


@pytest.mark.parametrize(
    ("line", "patterns"),
    [
        ("timeout 9 pytest -q | tail", ["pytest*"]),
        ("git add . && git commit -m 'a b'", ["git add*", "git commit*"]),
        ("python3 -m unittest -v", ["python3 -m unittest*"]),
        ("npm run build -- --watch", ["npm run build*"]),
        ("uv run python tool.py 1", ["uv run python tool.py*"]),
        ("DEBUG=1 ./run.sh a", ["DEBUG=1 ./run.sh*"]),
        ("rm *.o", ["rm [*].o"]),
        ("uv run rm x", None),
        ("python -c 'print(1)'", None),
        ("sudo make install", None),
        ("make > log", None),
        ("cat .env", None),
        ("ls 'never closed", None),
    ],
)
def test_consent_is_narrow(place, line, patterns):
    verdict = judge(place, line)
    assert list(verdict.patterns) == (patterns or [line])
    assert judge(place, line, dict.fromkeys(verdict.patterns, "allow")).level == "allow"


def test_consent_does_not_lift_a_narrower_rule(place):
    permissions = Permissions(PermissionSettings(bash={"git push --force*": "ask"}))
    permissions.grant("bash", permissions.judge("bash", "git push", place).patterns)
    assert permissions.judge("bash", "git push origin", place).level == "allow"
    forced = permissions.judge("bash", "git push --force", place)
    assert (forced.level, forced.patterns) == ("ask", ("git push --force",))


@pytest.mark.parametrize(
    "line",
    [
        "echo " + "x" * 200_000,
        "echo " + "$(echo " * 500 + ")" * 500,
        "sudo " * 500 + "ls",
        "<" * 131_000,
    ],
    ids=["long", "nested", "wrapped", "intricate"],
)
def test_a_line_past_the_limits_is_refused_with_a_remedy(place, line):
    verdict = judge(place, line, "allow")
    assert verdict.level == "deny"
    assert "put it in a file" in verdict.reason


def test_characters_of_several_bytes_are_read_whole(place):
    for padding in range(4):
        assert judge(place, f"echo {'a' * padding}{'🌊é' * 200} | wc").level == "allow"


def test_a_long_chain_is_judged_to_its_end(place):
    assert judge(place, "ls && " * 3000 + "mv a b", RULES).level == "deny"


def test_a_plain_command_loads_no_heavy_module(tmp_path):
    script = """if True:
        import asyncio, pathlib, sys
        from oceancode.settings.schema import PermissionSettings
        from oceancode.redaction import Secrets
        from oceancode.settings.project import Project
        from oceancode.workspace import permissions
        from oceancode.workspace import place
        from oceancode.workspace.local import processes

        async def main():
            here = place.Place(pathlib.Path.cwd(), pathlib.Path.cwd())
            permissions.Permissions(PermissionSettings()).judge("bash", "echo step-1", here)
            project = Project(here.root, here.root)
            running = processes.Processes(project, [], here.root / "out", Secrets())
            await running.spawn("echo step-1", here).wait()
            await running.close()

        asyncio.run(main())
        heavy = {"tree_sitter", "ctypes"} | ({"psutil"} if sys.platform == "linux" else set())
        print(heavy & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"
