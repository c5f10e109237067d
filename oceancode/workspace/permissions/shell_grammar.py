"""Parses a line with tree-sitter, and marks it doubtful wherever bash may read it differently."""

import functools
import re
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from oceancode.workspace.permissions.shell_line import (
    DEEPEST_NESTING,
    Command,
    Line,
    Redirect,
    TooComplex,
)
from oceancode.workspace.permissions.words import Word, read_word

_MOST_SECONDS = 1.0
_UNREADABLE = "the line could not be parsed"
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_SEQUENCES = {"program", "list", "redirected_statement"}
_LOOPS = {"for_statement", "while_statement"}
_EXPRESSIONS = {"unary_expression", "binary_expression", "parenthesized_expression"}
# These nodes do nothing beyond what their children do.
_TRANSPARENT = {
    *(_SEQUENCES | _EXPRESSIONS),
    *("pipeline", "subshell", "negated_command", "do_group", "while_statement", "if_statement"),
    *("elif_clause", "else_clause", "case_statement", "case_item", "variable_assignments"),
    *("command_name", "number", "string", "string_content", "concatenation", "brace_expression"),
    *("simple_expansion", "variable_name", "special_variable_name", "file_descriptor", "regex"),
    *("test_operator", "extglob_pattern", "herestring_redirect", "heredoc_start", "heredoc_end"),
    *("heredoc_body", "heredoc_content"),
}
# Other expansions can assign, or evaluate a variable's value as code.
_SAFE_EXPANSION = re.compile(rb"\$\{#?\w+(?:(?::?[-+]|##?|%%?|//?)[\w ./*:,@=+-]*)?\}")
_SAFE_ARITHMETIC = re.compile(rb"\$\(\([\d\s+*/%()-]*\)\)")
_EVALUATING_TESTS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_ESCAPE = re.compile(rb"\\[^\n]")
_UNSEEN = re.compile(rb"\$[(\[{]|`|\S(?:\\\n)+\S|[\x00-\x08\x0b-\x1f]|\{[\w\[\]]+\}[<>]")
_BETWEEN_WORDS = re.compile(rb"(?:\\\n)*[ \t](?:[ \t]|\\\n)*")
_ASSIGNMENT = re.compile(r"\w+\+?=")


class _Context(NamedTuple):
    certain: bool = False
    in_loop: bool = False
    depth: int = 0


@functools.cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse_fully(text: str) -> Line:
    return _Walk(text.encode(errors="replace")).line()


def _tree(source: bytes) -> Node:
    """Parse `source` within a time limit.

    tree-sitter takes quadratic time on some long, odd lines. Ending its input early stops it.
    """
    deadline = time.thread_time() + _MOST_SECONDS

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + 256] if time.thread_time() < deadline else b""

    root = _parser().parse(read).root_node
    if time.thread_time() >= deadline:
        raise TooComplex("too intricate to judge")
    return root


class _Walk:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._unexplained = bytearray(source)
        """The source, with the quoted text and substitutions that the walk has met blanked out."""
        self._line = Line()
        self._late_words: dict[int, list[Node]] = {}
        """Arguments written after a redirect, by the id of the command that they belong to."""
        self._prefixes: set[int] = set()

    def line(self) -> Line:
        root = _tree(self._source)
        if root.has_error:
            self._doubt(_UNREADABLE)
        pending = [(root, _Context(certain=True))]
        while pending:
            node, context = pending.pop()
            self._visit(node, context)
            pending += reversed(list(_children(node, context)))
        if _UNSEEN.search(_ESCAPE.sub(b"__", self._unexplained)):
            self._doubt("the line may hide a command")
        if self._line.doubt:
            self._line.guesses = list(_guesses(self._unexplained.decode(errors="replace")))
        return self._line

    def _visit(self, node: Node, context: _Context) -> None:
        if context.depth > DEEPEST_NESTING:
            raise TooComplex(f"nested more than {DEEPEST_NESTING} deep")
        match node.type:
            case "command" | "declaration_command" | "unset_command":
                self._command(node, context)
            case "test_command":
                self._test(node)
            case "variable_assignment":
                if node.id not in self._prefixes:
                    self._line.steps.append(Command([], [self._word(node)]))
            case "for_statement":
                for name in node.children_by_field_name("variable"):
                    self._line.steps.append(Command([], [read_word(f"{self._word(name).text}=")]))
            case "redirected_statement":
                self._collect_late_words(node)
            case "file_redirect":
                self._redirect(node)
            case "heredoc_redirect":
                self._heredoc(node)
            case _:
                self._check(node)

    def _check(self, node: Node) -> None:
        """Check a node that is not a step, and doubt the line if bash may read the node
        differently.
        """
        kind, start, end = node.type, node.start_byte, node.end_byte
        if kind in _TRANSPARENT:
            return
        source = self._source[start:end]
        if kind != "word":  # In a string, an expansion's node includes the spaces before it.
            source = source.lstrip()
            start = end - len(source)
        before = self._source[max(start - 2, 0) : start]
        if kind in _SUBSTITUTIONS:
            sound = not (source.startswith((b"`", b"$`")) and b"\\" in source)
            for token in (node.children[0], node.children[-1]):
                self._explain(token.start_byte, token.end_byte)
        elif kind in ("raw_string", "ansi_c_string"):
            sound = not before.endswith(b"\\")
            self._explain(start, end)
        elif kind == "comment":
            sound = before[-1:] in b" \t\n;" and not before.startswith(b"\\")
            self._explain(start, end)
        elif kind in ("expansion", "arithmetic_expansion"):
            sound = bool(_SAFE_EXPANSION.fullmatch(source) or _SAFE_ARITHMETIC.fullmatch(source))
            self._explain(start, start + 2)
        elif kind == "word":
            sound = not re.search(rb"""[\s;&|<>()'"]""", _ESCAPE.sub(b"__", source))
        else:
            sound = kind == "compound_statement" and source.startswith(b"{")
        if not sound:
            self._doubt(f"the line's {kind.replace('_', ' ')} cannot be judged")

    def _command(self, node: Node, context: _Context) -> None:
        parts = node.children
        for left, right in pairwise(parts):
            gap = self._source[left.end_byte : right.start_byte]
            if not (_BETWEEN_WORDS.fullmatch(gap) or (right.type in _REDIRECTS and not gap)):
                self._doubt(_UNREADABLE)
        assignments = [part for part in parts if part.type == "variable_assignment"]
        self._prefixes.update(part.id for part in assignments)
        prefixes = assignments if node.type == "command" else []
        skipped = {part.id for part in prefixes}
        parts = [part for part in parts if part.type not in _REDIRECTS and part.id not in skipped]
        words = [self._word(part) for part in (*parts, *self._late_words.pop(node.id, ()))]
        if context.in_loop and words and words[0].text in ("cd", "pushd"):
            self._doubt("the line changes folder in a loop")
        variables = [self._word(part) for part in prefixes]
        self._line.steps.append(Command(words, variables, context.certain))

    def _test(self, node: Node) -> None:
        words, pending = [], node.children[::-1]
        while pending:
            part = pending.pop()
            if part.type in _EXPRESSIONS:
                pending += part.children[::-1]
            else:
                words.append(self._word(part))
        sources = {word.source for word in words}
        if words[0].source == "[[":
            if sources & _EVALUATING_TESTS:
                self._doubt("the line evaluates text as arithmetic")
        elif re.search(r"[<>|&;\n(]", self._word(node).source) or "[" not in sources:
            # Between single brackets, these characters are the shell's own operators.
            self._doubt(_UNREADABLE)
        self._line.steps.append(Command([read_word("test"), *words[1:-1]]))

    def _collect_late_words(self, statement: Node) -> None:
        redirects = [part for part in statement.children if part.type in _REDIRECTS]
        late = []
        for redirect in redirects:
            redirects += redirect.children_by_field_name("redirect")
            closes = any(part.type in (">&-", "<&-") for part in redirect.children)
            late += redirect.children_by_field_name("destination")[0 if closes else 1 :]
            late += redirect.children_by_field_name("argument")
        if not late:
            return
        owner = statement.child_by_field_name("body")
        while owner and owner.type in ("list", "pipeline", "negated_command"):
            owner = owner.children[-1]
        if owner and owner.type == "command":
            self._late_words[owner.id] = late
        else:
            self._doubt(_UNREADABLE)

    def _redirect(self, node: Node) -> None:
        operator = next((part.type for part in node.children if not part.is_named), "")
        targets = node.children_by_field_name("destination")
        if b"\n" in self._source[node.start_byte : node.end_byte].replace(b"\\\n", b""):
            self._doubt(_UNREADABLE)
        if any(left.end_byte == right.start_byte for left, right in pairwise(targets)):
            self._doubt(_UNREADABLE)
        if not targets or operator.endswith("-") or targets[0].type == "process_substitution":
            return
        target = self._word(targets[0])
        if not (operator.endswith("&") and re.fullmatch(r"[0-9]+-?|-", target.source)):
            self._line.steps.append(Redirect(target, writes=">" in operator))

    def _heredoc(self, node: Node) -> None:
        """Check where a here-document ends. tree-sitter accepts end markers that bash does not."""
        parts = {part.type: part for part in node.children}
        start, end = parts.get("heredoc_start"), parts.get("heredoc_end")
        if not (start and end):
            self._doubt(_UNREADABLE)
            return
        marker = self._word(start)
        indent = rb"\t*" if "<<-" in parts else b""
        last_line = re.compile(b"^" + indent + re.escape(marker.text.encode()) + b"$", re.MULTILINE)
        last = last_line.search(self._source, start.end_byte)
        body = self._source.find(b"\n", start.end_byte)
        if not last or last.end() != end.end_byte or not re.fullmatch(r"[\w.-]+", marker.text):
            self._doubt(_UNREADABLE)
        elif marker.source != marker.text:  # A quoted marker makes the body plain text.
            self._explain(body, last.start())
        elif b"\\\n" in self._source[body : last.start()]:
            # A line continuation may swallow the end marker.
            self._doubt(_UNREADABLE)

    def _word(self, node: Node) -> Word:
        return read_word(self._source[node.start_byte : node.end_byte].decode(errors="replace"))

    def _explain(self, start: int, end: int) -> None:
        self._unexplained[start:end] = b"_" * (end - start)

    def _doubt(self, reason: str) -> None:
        self._line.doubt = self._line.doubt or reason


def _children(node: Node, context: _Context) -> Iterator[tuple[Node, _Context]]:
    children = node.children
    in_loop = context.in_loop or node.type in _LOOPS
    depth = context.depth + (node.type in _SUBSTITUTIONS or node.type == "expansion")
    for index, child in enumerate(children):
        if not child.is_named:
            continue
        if node.type == "program":
            certain = not any(after.type == "&" for after in children[index + 1 : index + 2])
        elif node.type == "redirected_statement":
            # A command's own redirect can fail, and then the command does not run.
            certain = child.type == "list"
        else:
            certain = node.type == "list" and index == 0
        yield child, _Context(context.certain and certain, in_loop, depth)


def _guesses(text: str) -> Iterator[Command]:
    for fragment in re.split(r"[\n;&|(){}`]", text.replace("\\\n", "")):
        sources = fragment.split()
        names = (index for index, each in enumerate(sources) if not _ASSIGNMENT.match(each))
        if words := sources[next(names, len(sources)) :]:
            yield Command([read_word(each) for each in words])
