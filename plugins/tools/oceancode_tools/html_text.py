"""This module turns a web page into Markdown, without its scripts, styles and navigation."""

from __future__ import annotations

import re
from contextlib import suppress
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import urldefrag, urljoin

from oceancode import ToolError

if TYPE_CHECKING:
    from lxml.html import HtmlElement

DEEPEST = 250
"""Deeper nesting is refused, because the converter calls itself for each level."""

_LEFT_OUT = ("script", "style", "template", "svg", "nav", "iframe", "select", "title")
_BLOCKS = ("form", "main", "header", "footer", "aside", "details", "summary", "address", "fieldset")
_LONGEST_LIST = 100
_TABLE_PARTS = ("table", "thead", "tbody", "tfoot", "tr", "td", "th")


def page_text(html: str, url: str) -> str:
    """Return the page as Markdown, or raise `ToolError` if only a part of it can be converted."""
    # The libraries are imported late, so that a fetch of plain text does not pay for them.
    import lxml.html
    from lxml import etree
    from markdownify import markdownify

    # lxml closes the tags that HTML lets a page leave open, which the converter's parser does not.
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # A page may go on after its end tags, and one in UTF-7 can hold half a character.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", html).encode(errors="replace")
    if (page := etree.fromstring(source, parser)) is None:
        return ""
    too_deep = ToolError(f"{url} is nested too deeply to be read whole; download it with curl")
    if page.xpath("boolean(" + "/*" * (DEEPEST + 1) + ")"):
        raise too_deep
    title = " ".join(page.xpath("string(//title[not(ancestor::svg)])").split())
    etree.strip_elements(page, *_LEFT_OUT, with_tail=False)
    _tidy(page, url)
    try:
        text = markdownify(
            lxml.html.tostring(page, encoding="unicode"),
            heading_style="atx",
            bullets="-",
            sup_symbol="^",
            sub_symbol="~",
            escape_asterisks=False,
            escape_underscores=False,
            table_infer_header=True,
            wrap=True,
            wrap_width=None,
        )
    except RecursionError:
        raise too_deep from None
    return "\n\n".join(filter(None, [title, text.strip()]))


def section_start(html: str, url: str, text: str, fragment: str) -> int:
    """Return where the section that `fragment` names starts in the page's `text`, or else 0.

    Markdown keeps no anchors, so this measures the text of the HTML that precedes the section.
    """
    name = "|".join(map(re.escape, {fragment, escape(fragment)}))
    attribute = r"(?i:<[a-z][^<>]*?\sid|<a(?=\s)[^<>]*?\sname)"
    value = rf"""(?:"(?:{name})"|'(?:{name})'|(?:{name})[\s>])"""
    if not (anchor := re.search(rf"{attribute}\s*=\s*{value}", html)):
        return 0
    before = page_text(html[: anchor.start()], url)
    return text.rfind("\n", 0, len(before) + 2) + 1


def _tidy(page: HtmlElement, url: str) -> None:
    base = _absolute(page.xpath("string(//base/@href)"), url) or url
    own = f"{urldefrag(url).url}#"
    for link in page.iter("a"):
        target = _absolute(link.attrib.pop("href", "javascript:"), base)
        if target and not target.lower().startswith("javascript:"):
            # Links within the page stay short, since a reference page may have thousands of them.
            link.set("href", f"#{target.removeprefix(own)}" if target.startswith(own) else target)
    for image in page.iter("img"):
        if (source := _absolute(image.get("src", ""), base)).startswith("data:"):
            image.tag, image.text = "span", _plain(image.get("alt", ""))
        else:
            image.set("src", source)
    # The converter does not know these for blocks, and would run their text together.
    for block in page.iter(*_BLOCKS):
        block.tag = "div"
    # A cell is only one line, so a table that holds a code block becomes plain blocks.
    for table in page.xpath("//table[.//pre]"):
        for part in list(table.iter(*_TABLE_PARTS)):
            part.tag = "div"
    for numbered in list(page.iter("ol")):
        _split_long_list(numbered)


def _split_long_list(numbered: HtmlElement) -> None:
    """The converter counts all earlier items for each one, which takes minutes in a long list."""
    if len(items := list(numbered)) <= _LONGEST_LIST:
        return
    start = numbered.get("start", "")
    first = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
    numbered.tag = "div"
    for at in range(0, len(items), _LONGEST_LIST):
        numbered.append(part := numbered.makeelement("ol", start=str(first + at)))
        part.extend(items[at : at + _LONGEST_LIST])


def _absolute(address: str, base: str) -> str:
    with suppress(ValueError):
        return _plain(urljoin(base, address.strip()))
    return ""


def _plain(text: str) -> str:
    """Drop the characters that lxml reads but will not store."""
    return re.sub("[\x00-\x1f\ufffe\uffff]", "", text)
