"""The profile for macOS, judged by a small model of Seatbelt so that it can be tested anywhere."""

import os
import random
import re
import subprocess
import unicodedata
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from oceancode.workspace.generated import DEPENDENCY_FOLDERS
from oceancode.workspace.sandbox import seatbelt
from oceancode.workspace.sandbox.fence import EVERYWHERE, Fence, literal
from oceancode.workspace.sandbox.seatbelt_regex import AND_BENEATH, regex
from oceancode.workspace.sensitive import CREDENTIALS, HOOK_FILES

HOME = "/Users/me"
ROOT = f"{HOME}/work/app"
DATA = f"{HOME}/data"
TEMP = "/private/var/folders/ab/cd/T"
PTY = "com.apple.sandbox.pty"


def parse(text):
    stack = [[]]
    for token in re.findall(r'#?"[^"]*"|[()]|[^\s()]+', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            done = stack.pop()
            stack[-1].append(done)
        else:
            stack[-1].append(token.lstrip("#").strip('"'))
    (rules,) = stack
    return rules


def found(expression, path):
    """Match as Seatbelt does: on bytes, with a newline as an ordinary character."""
    assert "(?" not in expression.replace("\\(", "")
    return bool(
        re.search(os.fsencode(re.sub(r"\$\Z", r"\\Z", expression)), os.fsencode(path), re.S)
    )


class Profile:
    def __init__(self, fence, ports=(), folders=DEPENDENCY_FOLDERS):
        program, flag, self.text, *words, end = seatbelt.arguments(fence, ports, folders)
        assert (program, flag, end) == ("/usr/bin/sandbox-exec", "-p", "--")
        assert set(words[::2]) == {"-D"}
        self.parameters = dict(word.split("=", 1) for word in words[1::2])
        version, *self.rules = parse(self.text)
        assert version == ["version", "1"]

    def allows(self, operation, subject="", *marks):
        matching = []
        for verdict, *rest in self.rules:
            assert verdict in ("allow", "deny")
            filters = [each for each in rest if isinstance(each, list)]
            for name in (each for each in rest if isinstance(each, str)):
                if (name == "default" or fnmatchcase(operation, name)) and (
                    not filters or any(self.matches(each, subject, marks) for each in filters)
                ):
                    matching.append(((name != "default") + (name == operation), verdict))
        # The order and the closeness of the rules must agree, as Seatbelt goes by both.
        assert matching[-1][1] == sorted(matching, key=lambda each: each[0])[-1][1]
        return matching[-1][1] == "allow"

    def matches(self, node, subject, marks):
        match node:
            case [kind, ["param", name]]:
                return self.matches([kind, self.parameters[name]], subject, marks)
            case ["require-all", *parts]:
                return all(self.matches(each, subject, marks) for each in parts)
            case ["require-not", part]:
                return not self.matches(part, subject, marks)
            case ["subpath", folder]:
                assert not folder.endswith("/")
                return f"{subject}/".startswith(f"{folder}/")
            case ["regex", expression]:
                return subject.startswith("/") and found(expression, subject)
            case ["local" | "remote" as side, "ip", address]:
                return fnmatchcase(subject, f"{side} {address}")
            case ["sysctl-name-prefix", start]:
                return subject.startswith(start)
            case ["vnode-type" | "extension", mark]:
                return mark in marks
            case ["literal" | "target" | "global-name" | "local-name" | "sysctl-name", value]:
                return subject == value
        raise AssertionError(node)

    def rights(self, path):
        read = self.allows("file-read-data", path, "REGULAR-FILE")
        changes = ("file-write-data", "file-write-create", "file-write-unlink", "file-write-mode")
        (write,) = {self.allows(each, path, "REGULAR-FILE") for each in changes}
        return "r" * read + "w" * write


@pytest.fixture(autouse=True)
def mac(monkeypatch):
    monkeypatch.setenv("HOME", HOME)
    monkeypatch.setattr(seatbelt, "_user_folders", lambda: (Path(TEMP), Path(TEMP).with_name("C")))


def usual(closed=True):
    return Fence(
        root=Path(ROOT),
        writable=(Path(ROOT), Path(DATA, "cache")),
        read_only=(f"{ROOT}/.git", f"{ROOT}/db/migrations/*", *(f"{ROOT}/{x}" for x in HOOK_FILES)),
        hidden=(
            *(DATA, f"{ROOT}/*.pem", f"{ROOT}/*/config/key", f"{DATA}/cache/token"),
            *(f"{HOME}/{each}" for each in CREDENTIALS),
        ),
        visible=(Path(DATA, "output"),),
        closed=closed,
    )


@pytest.mark.parametrize("closed", [True, False])
def test_paths(closed):
    expected = {
        "/etc/hosts": "r",
        f"{HOME}/.zshrc": "r",
        f"{ROOT}-other/a": "r",
        f"{ROOT}/src/a.py": "rw",
        f"{ROOT}/.gitignore": "rw",
        f"{ROOT}/.git": "r",
        f"{ROOT}/.git/hooks/pre-commit": "r",
        f"{ROOT}/.CLAUDE/settings.json": "r",
        f"{ROOT}/.github/hooks/a": "r",
        f"{ROOT}/.github/workflows/a.yml": "rw",
        f"{ROOT}/db/migrations/1/up.sql": "r",
        f"{ROOT}/db/schema.sql": "rw",
        f"{ROOT}/deep/down/a.PEM": "",
        f"{ROOT}/a.pem.md": "rw",
        f"{HOME}/.ssh/id_rsa": "",
        f"{HOME}/.config/gh/hosts.yml": "",
        f"{HOME}/.config/git/config": "r",
        f"{DATA}/sessions/log": "",
        f"{DATA}/cache/uv/a": "rw",
        f"{DATA}/cache/token": "",
        f"{DATA}/output/1.txt": "r",
        f"{TEMP}/tmp.a1B2c3/file": "rw",
        f"{TEMP}/xcrun_db": "rw",
        f"{TEMP[:-1]}C/clang/ModuleCache/a": "rw",
        f"{TEMP[:-1]}0/a": "r",
        f"{ROOT}/lib/.git/config": "r" if closed else "rw",
        f"{ROOT}/lib/.git/modules/venv/config": "r" if closed else "rw",
        f"{ROOT}/my-target/.git/config": "r" if closed else "rw",
        f"{ROOT}/web/node_modules/a/.git/config": "rw",
        f"{ROOT}/.venv/src/a/.git": "rw",
    }
    profile = Profile(usual(closed))
    assert {path: profile.rights(path) for path in expected} == expected


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize(
    ("allowed", "operation", "subject"),
    [
        (False, "file-write-unlink", ROOT),
        (False, "file-write-unlink", f"{DATA}/cache"),
        (False, "file-write-unlink", TEMP),
        (False, "file-write-unlink", f"{ROOT}/db"),
        (False, "file-write-unlink", f"{ROOT}/db/migrations"),
        (False, "file-write-create", f"{ROOT}/.GitHub"),
        (False, "file-write-unlink", f"{ROOT}/web/config"),
        (True, "file-write-create", f"{ROOT}/web/config"),
        (True, "file-write-unlink", f"{ROOT}/node_modules/a/config"),
        (True, "file-write-unlink", f"{ROOT}/build"),
        (True, "file-write-create", f"{ROOT}/db/seeds"),
        (False, "file-link", f"{ROOT}/.git/config"),
        (False, "file-link", f"{HOME}/.ssh/id_rsa"),
        (True, "file-read-metadata", DATA),
        (False, "file-read-data", DATA),
        (False, "file-read-metadata", f"{DATA}/sessions"),
        (False, "network-outbound", f"{HOME}/.docker/run/docker.sock"),
        (True, "network-outbound", f"{DATA}/cache/a.sock"),
        (True, "network-bind", f"{ROOT}/a.sock"),
        (True, "network-bind", "local localhost:3000"),
        (True, "network-inbound", "local localhost:3000"),
        (True, "network-outbound", "remote localhost:3000"),
        (True, "file-write-data", "/dev/null"),
        (True, "file-write-data", "/dev/fd/2"),
        (True, "file-ioctl", "/dev/ptmx"),
        (True, "pseudo-tty", ""),
        (True, "ipc-posix-sem", ""),
        (True, "process-fork", ""),
        (True, "signal", "same-sandbox"),
        (True, "sysctl-read", "hw.ncpu"),
        (True, "mach-lookup", "com.apple.trustd.agent"),
        (True, "mach-lookup", "com.apple.bsd.dirhelper"),
    ],
)
def test_what_holds_in_every_fence(closed, allowed, operation, subject):
    assert Profile(usual(closed), {5432}).allows(operation, subject) == allowed


@pytest.mark.parametrize(
    ("operation", "subject"),
    [
        ("network-outbound", "remote example.com:443"),
        ("network-outbound", "remote localhost:5432"),
        ("network-outbound", "/private/var/run/mDNSResponder"),
        ("network-outbound", f"{TEMP}/agent.sock"),
        ("signal", "others"),
        ("appleevent-send", ""),
        ("lsopen", ""),
        ("user-preference-write", ""),
        ("mach-lookup", "com.apple.coreservices.launchservicesd"),
        ("mach-lookup", "com.apple.securityd.xpc"),
        ("mach-lookup", "com.apple.pasteboard.1"),
        ("sysctl-read", "kern.procargs2"),
        ("file-read-data", "/dev/ttys001"),
        ("file-write-data", "/dev/ttys001"),
        ("file-ioctl", "/dev/ttys001"),
    ],
)
def test_what_only_a_closed_fence_refuses(operation, subject):
    assert not Profile(usual(), {5432}).allows(operation, subject)
    assert Profile(usual(closed=False), {5432}).allows(operation, subject)


def test_a_command_can_use_a_terminal_of_its_own():
    for operation in ("file-read-data", "file-write-data", "file-ioctl"):
        assert Profile(usual()).allows(operation, "/dev/ttys002", PTY)


def test_a_closed_fence_with_nothing_writable():
    profile = Profile(Fence(Path(ROOT), (), closed=True), folders=())
    assert profile.rights(f"{ROOT}/a") == "r"
    assert profile.rights(f"{HOME}/Library/Keychains/login.keychain-db") == ""
    assert profile.allows("network-outbound", "remote localhost:5432")
    assert not profile.allows("network-outbound", "remote example.com:443")


def test_a_change_to_the_fence_or_the_ports_gives_a_new_profile():
    fence = usual()
    assert Profile(fence).rights(f"{ROOT}/a") == "rw"
    fence.hidden = (f"{ROOT}/a",)
    assert Profile(fence).rights(f"{ROOT}/a") == ""
    assert not Profile(fence, {80}).allows("network-outbound", "remote localhost:80")


def test_a_copy_may_write_everywhere_but_in_the_original():
    copy = Path(ROOT, "copies/1")
    profile = Profile(Fence(copy, (EVERYWHERE, copy), read_only=(ROOT,)))
    assert [profile.rights(each) for each in (f"{HOME}/a", f"{ROOT}/a", f"{copy}/a")] == [
        *("rw", "r", "rw")
    ]
    assert not profile.allows("file-write-unlink", f"{HOME}/work")


def test_a_project_in_the_temp_folder_is_not_scratch_space():
    profile = Profile(Fence(Path(TEMP, "trial/app"), (), closed=True))
    assert profile.rights(f"{TEMP}/trial/app/a") == profile.rights(f"{TEMP}/trial/a") == "r"
    assert profile.rights(f"{TEMP}/tmp.1") == "rw"


def test_our_caches_can_hold_repositories_when_the_root_is_the_home_folder():
    profile = Profile(Fence(Path(HOME), (Path(HOME), Path(DATA)), closed=True))
    assert profile.rights(f"{DATA}/uv/git/.git/HEAD") == "rw"
    assert profile.rights(f"{ROOT}/.git/HEAD") == "r"


@pytest.mark.parametrize(
    "name",
    ['a") (allow default) ("', "a\\", "(a|b)+", "[1]*?", "a\nb", "^a$", "{2}", "a=b;#", "Éß 海"],
)
def test_a_path_stays_text(name):
    def profile(root):
        hidden = (literal(root / root.name), f"{literal(root)}/*.pem")
        return Profile(Fence(root, (root,), hidden=hidden, closed=True))

    root = Path(HOME, name)
    odd = profile(root)
    assert odd.text == profile(Path(HOME, "plain")).text
    paths = ("a", name, f"{name}/a", "b.pem", "sub/.git/HEAD", "venv/a/.git/HEAD")
    assert [odd.rights(f"{root}/{each}") for each in paths] == ["rw", "", "", "", "r", "rw"]
    assert not odd.allows("file-write-unlink", str(root))


@pytest.mark.parametrize("written", ["NFC", "NFD"])
@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("pattern", ["/clé", "/CLÉ", "/cl?", "/cl[éè]", "/cl[!x]"])
def test_an_accent_matches_however_it_is_stored(pattern, written, stored):
    expression = regex([unicodedata.normalize(written, pattern)]) + AND_BENEATH
    assert found(expression, unicodedata.normalize(stored, "/clé"))


@pytest.mark.parametrize("letters", ["", "éÉ海\n"], ids=["exactly in ASCII", "at least elsewhere"])
def test_the_expressions_match_what_fnmatch_does(letters):
    chance, hits = random.Random(1), 0
    plain = [*'abAB.-!^$\\()|+{}" ]' + letters]
    pieces = [*plain, *"***??[[", "[ab]", "[!a]", "[A-b]", "[b-a]", "[]]", "[!]]", "[*]", "[/]"]

    def path(alphabet):
        count = chance.randint(1, 2)
        names = ("".join(chance.choices(alphabet, k=chance.randint(1, 3))) for _ in range(count))
        return "/" + "/".join(names)

    for _ in range(1500):
        patterns = [path(pieces) for _ in range(chance.randint(1, 3))]
        expression = regex(patterns) + AND_BENEATH
        near = [re.sub(r"\[.*?\]|[*?]", lambda _: chance.choice(plain), x) for x in patterns * 3]
        for each in (*near, near[0].swapcase(), near[0] + path(plain), path([*plain, "["])):
            covering = (pattern.lower() + end for pattern in patterns for end in ("", "/*"))
            expected = any(fnmatchcase(each.lower(), pattern) for pattern in covering)
            hits += expected
            if expected or not letters:
                assert found(expression, each) == expected, (patterns, each)
    assert hits > 5000


def test_the_expressions_stay_far_below_seatbelts_limit():
    assert max(map(len, Profile(usual()).parameters.values())) < 4000


NETSTAT = """Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.50123        127.0.0.1.5432         ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.8809                 *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
"""
NETTOP = """postgres.71,,
tcp4 127.0.0.1:5432<->*:*,Listen,
tcp6 *.8809<->*.*,Listen,
tcp4 127.0.0.1:50123<->127.0.0.1:5432,Established,
"""
LSOF = """postgres 71 me 7u IPv6 0x1 0t0 TCP [::1]:5432 (LISTEN)
node 72 me 9u IPv4 0x2 0t0 TCP *:8809 (LISTEN)
"""


def with_programs(monkeypatch, **outputs):
    def run(argv, **options):
        if Path(argv[0]).name not in outputs:
            raise FileNotFoundError(argv[0])
        return subprocess.CompletedProcess(argv, 0, outputs[Path(argv[0]).name].encode())

    monkeypatch.setattr(seatbelt.subprocess, "run", run)


@pytest.mark.parametrize(
    "outputs", [{"netstat": NETSTAT}, {"netstat": "", "nettop": NETTOP}, {"lsof": LSOF}]
)
def test_listening_ports(monkeypatch, outputs):
    with_programs(monkeypatch, **outputs)
    assert seatbelt.listening_ports() == {5432, 8809}


def test_no_answer_about_the_ports_is_not_taken_for_no_ports(monkeypatch):
    with_programs(monkeypatch, netstat="")
    assert seatbelt.listening_ports() == set()
    with_programs(monkeypatch)
    with pytest.raises(OSError, match="netstat"):
        seatbelt.listening_ports()


NESTED = "sandbox-exec: sandbox_apply: Operation not permitted"


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        (f"error: 'app': Invalid manifest\n{NESTED}", "--disable-sandbox"),
        (f"xcodebuild: error: Could not resolve package dependencies:\n{NESTED}", "Xcode"),
        (f"==> swift build\n{NESTED}\nDo not report this issue to Homebrew/brew", "Homebrew"),
        ("sandbox initialization failed: Operation not permitted\nGPU process", "--no-sandbox"),
        ("bootstrap_check_in org.chromium.Chromium.1: Permission denied (1100)", "--single"),
        (NESTED, "its own flag"),
        ("java.net.SocketException: Operation not permitted", "preferIPv4Stack"),
        ("bash: kill: (712) - Operation not permitted", "its own processes"),
        ("touch: /Users/me/a: Operation not permitted", "`outside`"),
        ("dial tcp 127.0.0.1:5432: connect: operation not permitted", "`outside`"),
        ("LSOpenURLsWithRole() failed with error -54", "`outside`"),
    ],
)
def test_the_way_out_is_named(output, advice):
    assert advice in seatbelt.way_out(output)


@pytest.mark.parametrize("output", ["", "1 failed", "a.sh: Permission denied", "swift: error"])
def test_other_failures_get_no_advice(output):
    assert seatbelt.way_out(output) == ""
