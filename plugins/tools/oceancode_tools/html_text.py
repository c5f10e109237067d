"""This module turns a web page into Markdown, without its scripts, styles and navigation."""

import re
from html import escape, unescape
from urllib.parse import urldefrag

from oceancode import ToolError

DEEPEST = 256
"""Deeper nesting is refused, because the library's time can grow with the cube of the depth."""

_LEFT_OUT = ["script", "style", "template", "svg", "nav", "iframe", "select", "title"]
_TITLE = re.compile(r"(?is)(<!--.*?(?:-->|\Z))|<svg\b|<body\b|<title\b[^<>]*>([^<]*)")
"""The search ends at the body or at a drawing, since a drawing may have a title of its own."""
_SCRIPT_LINK = re.compile(r"""(<a\s[^<>]*?)\bhref(?=\s*=\s*["']?javascript:)""", re.IGNORECASE)
_TABLE_OR_CODE = re.compile(r"<(/?table|pre)(?=[\s>])", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)(?:table|thead|tbody|tfoot|tr|td|th)(?=[\s>])", re.IGNORECASE)


def page_text(html: str, url: str) -> str:
    """Return the page as Markdown, or raise `ToolError` if only a part of it can be converted."""
    # The library is imported late, so that a fetch of plain text does not pay for it.
    import html_to_markdown as library

    options = library.ConversionOptions(
        base_url=url,
        exclude_selectors=_LEFT_OUT,
        # The library's own clean-up would also drop forms, which on some sites hold the whole page.
        preprocessing=library.PreprocessingOptions(enabled=False),
        hidden_content="all",
        inline_data_media="alt_text_only",
        extract_metadata=False,
        compact_tables=True,
        br_in_tables=True,
        bullets="-",
        sup_symbol="^",
        sub_symbol="~",
        max_depth=DEEPEST,
    )
    html = _SCRIPT_LINK.sub(r"\1data-href", _with_code_out_of_tables(html))
    # The library refuses half a character, which a page in UTF-7 can hold.
    html = html.encode(errors="replace").decode()
    try:
        result = library.convert(html, options)
    except Exception as error:
        raise ToolError(f"{url} cannot be read as HTML ({error}); download it with curl") from error
    if any(each.kind == library.WarningKind.DEPTH_LIMIT_EXCEEDED for each in result.warnings):
        raise ToolError(f"{url} is nested too deeply to be read whole; download it with curl")
    # Links within the page stay short, since a reference page may have thousands of them.
    text = (result.content or "").strip().replace(f"]({urldefrag(url).url}#", "](#")
    return "\n\n".join(filter(None, [_title(html), text]))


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


def _with_code_out_of_tables(html: str) -> str:
    """Turn each table that holds a code block into plain blocks, since a cell is only one line."""
    pieces, copied, start, depth, has_code = [], 0, 0, 0, False
    for tag in _TABLE_OR_CODE.finditer(html):
        match tag[1].lower():
            case "table":
                if not depth:
                    start, has_code = tag.start(), False
                depth += 1
            case "pre":
                has_code = True
            case "/table" if depth:
                depth -= 1
                if has_code and not depth:
                    end = tag.end() + 1
                    pieces += [html[copied:start], _TABLE_TAG.sub(r"<\1div", html[start:end])]
                    copied = end
    return "".join([*pieces, html[copied:]])


def _title(html: str) -> str:
    found = next((each for each in _TITLE.finditer(html) if not each[1]), None)
    return " ".join(unescape(found[2] or "").split()) if found else ""
