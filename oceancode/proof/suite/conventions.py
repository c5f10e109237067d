"""What the name of a file says about it, by the conventions of the common ecosystems."""

import re


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SOURCE = words(
    "asm astro bash bats c cc cjs clj cljc cljs coffee cpp cr cs cts cu cxx d dart el elm erl ex "
    "exs f90 fish fs gleam go groovy h hh hpp hrl hs java jl js jsx kt kts lisp lua m mjs ml mli "
    "mm mts nim php pl pm proto ps1 py pyi pyx r rake rb rkt rs s scala scm sh sol svelte swift t "
    "tcl tf ts tsx v vb vue zig zsh"
)
_TESTS = r"(?:unit|integration|e2e|smoke)?tests?"
_SUPPORT = r"(?:data|utils?|helpers?|support|fixtures?|cases|suites?|files|resources|assets|setup)"
_TEST_FOLDER = re.compile(
    rf"(?i:(?:.*[._-])?(?:{_TESTS}(?<![._-]test)|tests?[._-]?{_SUPPORT})|tests[._-].*|testthat"
    r"|(?:unit|integration|e2e|smoke|functional|acceptance)[._-]test|e2e|cypress|step_definitions"
    r"|__(?:tests?|specs?|mocks?|fixtures?|(?:\w+_)?snapshots?)__|.*-snapshots)"
    r"|.*[a-z.](?:Unit|UI)?Tests?"
)
_TEST_FILE = re.compile(
    rf"(?i:{_TESTS}|(?:tests?|spec)[._-]?{_SUPPORT}|setup[._-]?tests?)(?:\.\w+)?"
    r"|(?i:tests?[._-].*|.*[._-](?:unit)?tests?\.\w+|.*\.(?:test|test-d|spec|cy|e2e)\.\w+)"
    r"|(?i:.*[_-]spec\.(?:rb|lua|cr|[cm]?[jt]sx?|coffee|sh)|.*\.(?:t|bats)|.*_suite\.erl)"
    r"|(?:.*[a-z\d](?:Tests?|TestCase|IT)|Test[A-Z].*)\.(?:java|kt|scala|groovy|cs|fs|php|swift)"
    r"|.*[a-z\d]Tests?\.(?:cpp|cc|mm?|[jt]sx?)"
)
_TEST_DATA = re.compile(
    r"(?i).*\.(?:snap|snapshot|ambr|golden|expected|feature|(?:approved|verified)\.\w+)"
)
_RUNNER_FILE = re.compile(
    r"(?i)conftest\.py|(?:site|user)customize\.py|.*\.pth|pytest\.(?:ini|toml)|tox\.(?:ini|toml)"
    r"|noxfile\.py|(?:unittest|nose2?)\.cfg|behave\.ini|phpunit.*\.xml.*|testng\.xml|nextest\.toml"
    r"|(?:jest|vitest|vite|karma|playwright|cypress|ava|babel|wdio|web-test-runner|nyc|c8|node)"
    r"[._-](?:.*\.)?(?:config|conf|setup|workspace|preset)\..*|jasmine\.(?:json|m?js)|mocha\.opts"
    r"|tsconfig.*\.json|bunfig\.toml|go\.(?:work|env)|rust-toolchain(?:\.toml)?|dart_test\.yaml"
)
_BUILD_FILE = re.compile(
    r"(?i)(?:gnu)?makefile|.*\.(?:mk|just|runsettings)|justfile|rakefile|taskfile\.ya?ml"
    r"|cmakelists\.txt|ctest.*\.cmake|meson\.build|pom\.xml|.*\.gradle(?:\.kts)?|gradle\.properties"
    r"|(?:gradle|mvn)w|junit-platform\.properties|build\.(?:sbt|zig)|mix\.exs|package\.swift"
    r"|.*\.(?:cs|fs)proj|directory\.build\.\w+|pnpm-workspace\.yaml"
)
_NEVER_READ = re.compile(
    r"\.(?:git.*|hg.*|svn|oceancode.*|claude.*|codex|cursor.*|agents|gemini|aider.*|mcp\.json"
    r"|editorconfig|vscode|idea|zed|devcontainer.*|circleci|travis\.yml|buildkite|woodpecker.*"
    r"|readthedocs.*|codecov.*|mailmap|keep|\w*ignore|changeset|husky|well-known|htaccess"
    r"|nojekyll|storybook|vitepress|renovaterc.*|releaserc.*|env\.(?:example|sample|template)"
    r"|.*\.sw[op])"
)
_LINTER = re.compile(
    r"\.(\w*lint|ruff|flake8|mypy|isort|prettier|rubocop|clang|rustfmt|clippy|golangci|biome"
    r"|pre-commit|shellcheck|codespell|bandit|pydocstyle)"
)
_CHECKING = re.compile(
    r"(?i)(?:^|[/._-])(?:(?:run|self)?(?:tests?|checks?)|checker|specs?|verify|verification"
    r"|validate|ci|qa|smoke|grade|grader|acceptance|regression|harness|suite)(?:$|[/._-])"
)
_ANSWER = re.compile(r"(?i)(?:^|[/._-])(?:expected|want|golden|snapshots?|baseline)(?:$|[/._-])")
_PRODUCT_FOLDERS = words("app apps cmd crates internal lib packages pkg source src")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def ending_of(path: str) -> str:
    _, dot, ending = name_of(path).rpartition(".")
    return ending.lower() if dot else ""


def is_source(path: str) -> bool:
    return ending_of(path) in _SOURCE


def in_test_folder(path: str) -> bool:
    return any(map(_TEST_FOLDER.fullmatch, path.split("/")[:-1]))


def has_test_name(path: str) -> bool:
    """Whether it is a program with the name of a test, or a file that only tests have."""
    name = name_of(path)
    if _TEST_DATA.fullmatch(name):
        return True
    return (is_source(name) or "." not in name) and bool(_TEST_FILE.fullmatch(name))


def is_runner_file(path: str) -> bool:
    return bool(_RUNNER_FILE.fullmatch(name_of(path))) or is_build_file(path)


def is_build_file(path: str) -> bool:
    """Whether it has recipes, which may build the product as well as test it."""
    return bool(_BUILD_FILE.fullmatch(name_of(path)))


def dotted_part(path: str) -> str:
    """The first folder or file name in `path` that starts with a dot, in lower case."""
    return next((part.lower() for part in path.split("/") if part.startswith(".")), "")


def runner_may_read(dotted: str, command_text: str) -> bool:
    """Tools are too many to list, so a dotfile counts unless it is known not to matter."""
    if linter := _LINTER.match(dotted):
        return linter[1] in command_text
    return not _NEVER_READ.fullmatch(dotted)


def speaks_of_checking(path: str) -> bool:
    """A weaker sign than a test's name, which is enough for a file that the command names."""
    return bool(_CHECKING.search(path))


def is_named_as_an_answer(path: str) -> bool:
    return bool(_ANSWER.search(path))


def in_product_folder(path: str) -> bool:
    return path.partition("/")[0].lower() in _PRODUCT_FOLDERS
