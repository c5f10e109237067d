"""A page's HTML becomes Markdown that holds all of its text and none of its machinery."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancode import ToolError
from oceancode_tools.html_text import page_text, section_start

URL = "http://localhost/docs/page"
PAGE = """<!doctype html><html><head><title>Kelp &amp; co</title><style>p {}</style>
<script>if (a < b) alert("<p>")</script></head><body>
<nav><nav><a href="/">Home</a></nav>Menu</nav>
<h2 id="use">Use <a href="#use"></a></h2>
<p>Call   <code>grow()</code>, see <a href="../api">the
API</a>, <a href="#use">this</a> or <a href="javascript:go()">that</a>.
<ul><li>one<ul><li>inner</ul><li>two</ul>
<pre><code>def grow():\r\n    return <span>1</span>\r\n</code></pre>
<table><tr><th>Name<th>Size<tr><td>kelp</td><td>30 m</td></table>
<form><p hidden>In a closed tab</p></form>
<img alt="A frond" src="f.png"> <img alt="Inline" src="data:image/png;base64,AAAA"> R&D"""

TEXT = """Kelp & co

## Use

Call `grow()`, see [the API](http://localhost/api), [this](#use) or that.

- one
  - inner
- two

```
def grow():
    return 1
```

| Name | Size |
| --- | --- |
| kelp | 30 m |

In a closed tab

![A frond](http://localhost/docs/f.png) Inline R&D"""


def test_a_page_reads_as_markdown():
    assert page_text(PAGE, URL) == TEXT


def test_code_in_a_table_keeps_its_lines():
    html = "<table><tr><td><pre>1\n2</pre><td><pre>if a:\n    b()</pre></table>"
    text = page_text(f"{html}<table><tr><th>Name<tr><td>kelp</table>", URL)
    assert text == "```\n1\n2\n```\n\n```\nif a:\n    b()\n```\n\n| Name |\n| --- |\n| kelp |"


@pytest.mark.parametrize(
    ("section", "fragment"),
    [
        ('<h2 class="x" id="a.b">Here</h2>', "a.b"),
        ("<SECTION ID=a><h2>Here</h2></SECTION>", "a"),
        ("<a name='a'></a><h2>Here</h2>", "a"),
        ('<h2 id="a&amp;b">Here</h2>', "a&b"),
    ],
)
def test_a_fragment_finds_its_section(section, fragment):
    decoys = '<meta name="a"><p data-id="a" id="ab">One<p id="A">Two<p id="axb">Three</p>'
    html = f"<title>Title</title>{decoys}{section}"
    text = page_text(html, URL)
    assert text[section_start(html, URL, text, fragment) :] == "## Here"
    assert section_start(html, URL, text, "missing") == 0


@pytest.mark.parametrize("level", ["<div>x", "<ul><li>x", "<table><tr><td>x", "<blockquote>x"])
@pytest.mark.parametrize("depth", [60, 100, 250, 300, 600, 3000, 50_000])
def test_deep_nesting_is_read_whole_or_refused(level, depth):
    try:
        text = page_text(level * depth + "end", URL)
    except ToolError as error:
        assert depth > 60 and "nested too deeply" in str(error)
    else:
        assert (text.count("x"), "end" in text) == (depth, True)


TAGS = ["pre", "code", "a", "a href='http://['", "a href", "ul", "li", "td", "h1", "br", "nav"]
SOUP = [f"<{end}{tag}>" for tag in [*TAGS, "table"] for end in ("", "/")]
SOUP += ["x", " ", "<", "&#", "<![", "<!--", "\ud800"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(SOUP), max_size=15))
def test_broken_markup_keeps_the_text_before_it(pieces):
    assert page_text("<p>start</p>" + "".join(pieces), URL).startswith("start")


def test_a_title_in_a_comment_is_none_and_a_power_is_no_product():
    html = "<!-- <title>Old</title> --><title>New</title><p>2<sup>10</sup>"
    assert page_text(html, URL) == "New\n\n2^10^"


def test_a_long_list_keeps_its_numbers():
    text = page_text("<ol start=5>" + "".join(f"<li>n{n}" for n in range(5, 300)), URL)
    assert list(filter(None, text.split("\n"))) == [f"{n}. n{n}" for n in range(5, 300)]


def test_blocks_are_kept_apart_and_text_after_the_end_is_kept():
    html = "<header>a</header><main>b</main><footer>c</footer></body></html><p>d"
    assert page_text(html, URL) == "a\n\nb\n\nc\n\nd"
