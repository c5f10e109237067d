"""The `fetch` tool gives the model a web page as text."""

import asyncio
import re
from http.client import responses
from urllib.parse import unquote, urljoin, urlsplit

from oceancode import (
    HttpResponse,
    Json,
    ProviderError,
    Tool,
    ToolContext,
    ToolError,
    ToolOutput,
    http_request,
)
from oceancode_tools import lines, services
from oceancode_tools.html_text import page_text, section_start

SECONDS = 60
MOST_REDIRECTS = 10
MOST_CHARACTERS = 40_000

_REDIRECTS = (301, 302, 303, 307, 308)
_HTML = ("text/html", "application/xhtml+xml")
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_THIS_MACHINE = r"(?:.+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|::1?"
_HEADING_OR_CODE = re.compile(r"(?m)^```(?s:.*?)(?:^```|\Z)|^#{1,6} (.+)")
_HEADERS = {
    "accept": "text/markdown, text/html;q=0.9, text/plain;q=0.9, */*;q=0.5",
}


class Fetch(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str | ToolOutput:
        typed = arguments["url"].strip()
        first = _address(typed if "://" in typed else f"https://{typed}")
        url, response = await _follow(ctx, first)
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        failed = response.status >= 300
        if kind in _IMAGES and not failed:
            return ToolOutput(f"[The image {url}]", images=[await ctx.fit_image(response.body)])
        text = _decoded_page(response) if kind in _HTML else response.text
        binary = "\0" in text[:8192] or kind == "application/pdf"
        text = "" if binary else text.removeprefix(lines.BOM)
        html = text if kind in _HTML else ""
        if html:
            try:
                text = await asyncio.to_thread(page_text, html, url)
            except ToolError as error:
                if not failed:
                    raise
                text = str(error)
        if failed:
            status = f"{response.status} {responses.get(response.status, '')}".strip()
            raise ToolError(f"{url} answered {status}\n{text[:1000]}".strip())
        if binary:
            raise ToolError(f"{url} is not text ({kind or 'no type given'}); download it with curl")
        notes = [f"[Redirected to {url}]"] if url != first else []
        if len(text) > MOST_CHARACTERS:
            fragment = unquote(urlsplit(url).fragment or urlsplit(first).fragment)
            text, remarks = await asyncio.to_thread(_one_part, text, html, url, fragment)
            notes += remarks
        return "\n".join([text.rstrip() or "[The page has no text.]", *notes])


def _one_part(text: str, html: str, url: str, fragment: str) -> tuple[str, list[str]]:
    """Return the part of a long page that `fragment` chooses, and the notes that go with it."""
    headings, start, notes = _headings(text), 0, []
    if fragment:
        start = section_start(html, url, text, fragment) or headings.get(_bare(fragment), 0)
        if not start and _bare(fragment) not in headings:
            notes.append(f"[No section #{fragment[:200]} was found.]")
    end = min(len(text), start + MOST_CHARACTERS)
    by_fragment = "add a section's #fragment, or " if html or headings else ""
    notes.append(
        f"[Characters {start + 1:,} to {end:,} of {len(text):,}. For others, {by_fragment}"
        "download it with curl.]"
    )
    return text[start:end], notes


def _headings(markdown: str) -> dict[str, int]:
    """Return where each heading first stands. Markdown has no anchors, and some sites have none."""
    found: dict[str, int] = {}
    for each in _HEADING_OR_CODE.finditer(markdown):
        if each[1]:
            found.setdefault(_bare(each[1]), each.start())
    return found


def _bare(words: str) -> str:
    """Keep only letters and digits, since sites differ in what a fragment keeps of the rest."""
    return re.sub(r"[\W_]", "", words).casefold()


def _decoded_page(response: HttpResponse) -> str:
    """A page may name its encoding in a `<meta>` tag, and not in the header."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(response.headers["content-type"], response.body)[1]


async def _follow(ctx: ToolContext, url: str) -> tuple[str, HttpResponse]:
    if _is_local(url) and not ctx.allows("fetch", url):
        await services.wait_for_ports(ctx)  # A command's own server needs no card.
    for _ in range(MOST_REDIRECTS + 1):
        if not ctx.allows("fetch", url):  # One yes covers the redirects within a site.
            await ctx.permit("fetch", url)
        try:
            async with asyncio.timeout(SECONDS):
                response = await _get(ctx, url)
        except TimeoutError:
            raise ToolError(f"{url} took over {SECONDS} s to answer") from None
        except ProviderError as error:
            raise ToolError(str(error)) from None
        if response.status not in _REDIRECTS or "location" not in response.headers:
            return url, response
        url = _address(response.headers["location"], base=url)
    raise ToolError(f"gave up after {MOST_REDIRECTS} redirects, at {url}")


async def _get(ctx: ToolContext, url: str) -> HttpResponse:
    is_local = _is_local(url)
    while True:
        try:
            return await http_request("GET", url, headers=_HEADERS, timeout=SECONDS)
        except ProviderError as error:
            if not (is_local and error.kind == "unreachable" and services.is_any_starting(ctx)):
                raise
        await asyncio.sleep(services.POLL_SECONDS)


def _is_local(url: str) -> bool:
    return bool(re.fullmatch(_THIS_MACHINE, urlsplit(url).hostname or ""))


def _address(text: str, base: str = "") -> str:
    try:
        parts = urlsplit(url := urljoin(base, text))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    source = f"{base} redirects to " if base else ""
    raise ToolError(f"{source}{text[:200]!r}: only http:// and https:// addresses can be fetched")
