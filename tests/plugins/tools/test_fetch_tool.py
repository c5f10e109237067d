"""These tests run `fetch` through the engine, against two sites of their own on loopback."""

import gzip
import io
import itertools
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from oceancode.testing import call


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.visits = {}, []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def page(self, path, body=b"", kind="text/plain", status=200, **headers):
        chunks = [body] if isinstance(body, bytes) else body
        self.pages[path] = status, {"content_type": kind, **headers}, chunks
        return self.origin + path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.headers)
        status, headers, chunks = self.server.pages[self.path]
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines(chunks)


@pytest.fixture
def site(project):
    """The permission rules allow this site."""
    with Site() as site:
        project.configure(permissions={"fetch": {site.origin: "allow"}})
        yield site


@pytest.fixture
def other():
    with Site() as site:
        yield site


def fetch(url):
    return call("fetch", url=url)


async def test_pages_text_and_images(site, use):
    html = b"<script>x()</script><h1>Title</h1><p>See <a href='b'>this</a> &amp; that"
    Image.new("RGB", (20, 10)).save(png := io.BytesIO(), "PNG")
    *texts, image = await use(
        fetch(site.page("/docs/a", html, "Text/HTML")),
        fetch(site.page("/json", b'\xef\xbb\xbf{"a": "<b>"}', "application/json")),
        fetch(site.page("/latin", b"caf\xe9", "text/plain; charset=ISO-8859-1")),
        fetch(site.page("/meta", '<meta charset="sjis"><p>海'.encode("sjis"), "text/html")),
        fetch(site.page("/both", b"<meta charset=utf-8>\x80", "text/html; charset=latin1")),
        fetch(site.page("/packed", gzip.compress(b"unpacked"), content_encoding="gzip")),
        fetch(site.page("/empty")),
        fetch(site.page("/png", png.getvalue(), "image/png")),
    )
    assert [result.text for result in texts] == [
        f"# Title\n\nSee [this]({site.origin}/docs/b) & that",
        '{"a": "<b>"}',
        "café",
        "海",
        "€",
        "unpacked",
        "[The page has no text.]",
    ]
    assert [each.media_type for each in image.images] == ["image/png"]


async def test_a_body_without_end_is_cut(site, use):
    (result,) = await use(fetch(site.page("/endless", itertools.repeat(b"word " * 20_000))))
    assert len(result.text) < 41_000
    assert "[Characters 1 to 40,000 of" in result.text


async def test_a_fragment_starts_a_long_page_at_its_section(site, use):
    html = b"<p>filler</p>" * 10_000 + b"<h2 id='end'>The end</h2><p>Here."
    (result,) = await use(fetch(site.page("/long", html, "text/html") + "#end"))
    assert result.text.lstrip().startswith("## The end\n\nHere.\n[Characters")


async def test_a_fragment_finds_a_heading_that_has_no_anchor(site, use):
    filler = b"filler\n\n" * 6000
    markdown = filler + b"```\n# The end\n```\n\n## The `end`!\n\nHere."
    html = b"<pre>%b</pre><h2>The <code>end</code>!</h2><a id='user-content-the-end'></a><p>Here."
    *found, lost, plain = await use(
        fetch(site.page("/md", markdown, "text/markdown") + "#the-end"),
        fetch(site.page("/html", html % filler, "text/html") + "#the-end"),
        fetch(site.page("/md", markdown, "text/markdown") + "#nowhere"),
        fetch(site.page("/log", filler)),
    )
    assert all(each.text.startswith("## The `end`!\n\nHere.\n[Characters") for each in found)
    assert "[No section #nowhere was found.]\n[Characters 1 to" in lost.text
    assert plain.text.endswith("For others, download it with curl.]")


async def test_a_redirect_to_another_origin_passes_the_rules_first(project, site, other, use):
    target = other.page("/there", b"arrived")
    away = fetch(site.page("/away", status=302, location=target))
    run = await project.run("go", [away, "ok"])
    assert other.visits == []
    assert f"needed permission to fetch `{target}`" in run.result["warnings"][0]
    assert (await use(away, yes=True))[0].text == f"arrived\n[Redirected to {target}]"
    project.configure(permissions={"fetch": {other.origin: "deny"}})
    assert "denied" in (await use(away, yes=True))[0].text
    assert len(other.visits) == 1


async def test_one_yes_covers_the_redirects_within_a_site_but_no_later_call(project, other):
    other.page("/docs/", b"arrived")
    moved = fetch(other.page("/docs", status=301, location="/docs/"))
    async with project.open([moved, moved, "ok"]) as user:
        user.prompt("go")
        await user.answer(0)
        await user.answer(3)
        run = await user.finish()
    first, second = run.requests[-1].results
    assert (first.text.startswith("arrived"), second.text) == (True, "The user said no.")


async def test_what_cannot_be_fetched_says_why(site, use):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = {
            f"http://127.0.0.1:{closed.getsockname()[1]}/": "cannot reach",
            site.page("/gone", b"<p>No such page", "text/html", 404): "404 Not Found\nNo such page",
            site.page("/deep", b"<p>a</p>" + b"<div>" * 3000 + b"b", "text/html"): "too deeply",
            site.page("/deep404", b"<div>" * 3000, "text/html", 404): "404 Not Found",
            site.page("/round", status=302, location="/round"): "gave up after 10 redirects",
            site.page("/file", status=302, location="file:///a.txt"): "only http",
            site.page("/zip", b"PK\0\0", "application/zip"): "not text (application/zip)",
            site.page("/torn", b"abc", content_length="100"): "dropped",
            site.page("/false", b"plain", content_encoding="gzip"): "DecodingError",
            "file:///a.txt": "only http",
            "http://127.0.0.1:port/": "only http",
            "": "only http",
        }
        results = await use(*map(fetch, cases), yes=True)
    for result, words in zip(results, cases.values(), strict=True):
        assert result.is_error
        assert words in result.text


async def test_a_server_that_drips_is_given_up(site, use, monkeypatch):
    monkeypatch.setattr("oceancode_tools.fetch.SECONDS", 0.2)
    never = threading.Event()
    drips = (b"." for _ in itertools.count() if not never.wait(0.01))
    (result,) = await use(fetch(site.page("/slow", drips)))
    assert "took over 0.2 s" in result.text
