"""Finds the features of a prompt that need no understanding of it, each in linear time."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)")
_LIST_LINE = re.compile(r"\s*+(?:[-*+•]|\(?\d{1,3}[.)]|\(?[a-z]\))\s++\S")
_TRACE_LINE = re.compile(
    r"""Traceback\ \(most\ recent
      | \s*+File\ ".*",\ line\ \d                  # Python
      | \s++(?:at|from)\ .*[:(]\d | \s++at\ \S+\(  # JavaScript, Java, Rust, Ruby
      | [^\s:]++:\d++:(?:\d++:)?+(?:\s*+$|\s*+(?:in\ |[\w.]*(?:[Ee]rror|warning|Exception)))
      | (?:FAILED|ERROR)\ \S+\.\w+ | E\ {3}        # pytest
      | [\w.]*(?:Error|Exception):""",
    re.X,
)
_EXTENSIONS = (
    "c cc cfg cjs conf cpp cs css csv dart ex exs go gradle h hpp hs html ini ipynb java js json "
    "jsonc jsx kt lock lua md mjs php proto py pyi rb rs rst scala scss sh sql svelte swift tf "
    "toml ts tsx txt vue xml yaml yml zig"
).replace(" ", "|")
_FILE = re.compile(
    rf"""[\w.-]+\.(?:{_EXTENSIONS}) | Makefile | Dockerfile | \.(?:env|gitignore)
       | [\w.~@/-]*/[\w.-]*\.[A-Za-z]\w{{0,7}}     # in a folder, any extension will do
       | (?:\.{{1,2}}|~)/[\w./-]+""",
    re.X,
)
_NOT_FILES = {"node.js", "next.js", "vue.js", "react.js", "three.js"}
_LONGEST_PATH = 200
_WORD = re.compile(r"https?://\S++|[\w.~@/-]++")
_SENTENCE_END = re.compile(r"(?<=[.?!？;])\s++|\n(?![ \t]*+[a-z])")
_QUESTION = re.compile(
    r"""\s*+(?:why|what|how|which|who|where|is|are|does|did|should
              |when\ (?:do|does|did|is|are|will)|do\ (?:you|we|i))\b""",
    re.X | re.I,
)
_FINISH_LINE = re.compile(
    r"\buntil\b|\btests?\s++(?:(?:all|are|to|must|should)\s++){0,2}(?:pass(?:es|ing)?|green)\b",
    re.I,
)


def prose(prompt: str) -> str:
    """Return the user's own words: the prompt without its code blocks and tracebacks."""
    kept: list[str] = []
    fence, pasted = "", False
    for line in prompt.splitlines():
        marker = _FENCE.match(line)
        if fence:
            fence = "" if marker and marker[1].startswith(fence) else fence
        elif marker:
            fence = marker[1]
        else:
            # An indented line below a traceback line, or below an empty one, was pasted too.
            below = pasted or not (kept and kept[-1].strip())
            indented = line.startswith(("    ", "\t")) and not _LIST_LINE.match(line)
            pasted = bool(_TRACE_LINE.match(line[:_LONGEST_PATH])) or (below and indented)
            kept += [] if pasted else [line]
    return "\n".join(kept)


def file_paths(text: str) -> set[str]:
    words = {word.rstrip(".").removeprefix("@") for word in _WORD.findall(text)}
    return {
        word.removeprefix("./")
        for word in words
        if len(word) <= _LONGEST_PATH and word.lower() not in _NOT_FILES and _FILE.fullmatch(word)
    }


def list_lines(text: str) -> int:
    return sum(bool(_LIST_LINE.match(line)) for line in text.splitlines())


def has_finish_line(text: str) -> bool:
    return any(_FINISH_LINE.search(each) and not _is_question(each) for each in _sentences(text))


def has_question(text: str) -> bool:
    return any(map(_is_question, _sentences(text)))


def _sentences(text: str) -> Iterator[str]:
    """Yield the sentences of `text`, without inline code.

    A line that starts in lower case continues the line before it.
    """
    yield from _SENTENCE_END.split(re.sub(r"`[^`\n]*+`", "…", text))


def _is_question(sentence: str) -> bool:
    return sentence.rstrip(" \t\n\"')!").endswith(("?", "？")) or bool(_QUESTION.match(sentence))
