"""The Markdown of an export reads as prose, yet transcript text can neither make a heading nor load anything."""

from random import Random

import pytest
from homes import chat, save
from markdown_it import MarkdownIt
from support import run

from transcript_doctor.report.prose import literal, prose

PARSERS = [MarkdownIt("commonmark"), MarkdownIt("commonmark").enable(["table", "strikethrough"])]
ACTIVE = {"heading_open", "image", "link_open", "html_block", "html_inline"}
PIECES = [
    *(
        "\n",
        "\n",
        "\n",
        "\n\n",
        "\r",
        "\r\n",
        " ",
        "  ",
        "    ",
        "\t",
        "\u2028",
        "\x0c",
        "\\",
        "\\\\",
        "word",
        "*",
        "_",
    ),
    *("#", "# ", "## User", "===", "---", "-", "=", "> ", ">", "- ", "1. ", "2) ", "+ ", "|", "|-|-|", ":-:", "&#35;"),
    *("`", "`", "``", "```", "````", "~~~", "~", "```py", "<", "<img src=//x>", "<!--", "<script>", "<h2>", "<?", "<a"),
    *(
        "!",
        "[",
        "]",
        "(",
        ")",
        ":",
        "[a]",
        "![a]",
        "[a]: //x",
        "![a](//x)",
        "[x] ",
        "[x]: //x",
        "<http://x>",
        "<1@x.y>",
    ),
    *("http://x/", "www.x.y/", "`<img src=//x>`", "`![a](//x)`", "`a|b`", "\n|a|b|\n|-|-|\n"),
]


def hostile(random):
    return "".join(random.choices(PIECES, k=random.randint(1, 14)))


def active_parts(markdown, parser):
    """The text of each heading, and the type of everything else that is not plain formatting."""
    tokens = parser.parse(markdown)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    types = [each.type for token in tokens for each in (token, *(token.children or ()))]
    return headings, [type for type in types if type in ACTIVE - {"heading_open"}]


@pytest.mark.parametrize("seed", range(3))
def test_hostile_text_adds_no_heading_hides_none_and_loads_nothing(seed):
    random = Random(seed)
    for _ in range(400):
        texts = hostile(random), hostile(random)
        quoted = f"> *Thinking*\n\n{prose(texts[1])}".replace("\n", "\n> ")
        markdown = f"## One\n\n{prose(texts[0])}\n\n{quoted}\n\n*x{literal(texts[0])}x*\n\n## Two\n"
        assert active_parts(markdown, random.choice(PARSERS)) == (["One", "Two"], []), texts


def test_a_whole_export_of_hostile_text_has_only_our_headings():
    random, made = Random(3), chat(turns=0)
    for _ in range(30):
        made.user(f"{hostile(random)} typed")
        thinking = {"type": "thinking", "thinking": hostile(random), "signature": "c2ln"}
        call = made.call() | {"name": hostile(random), "input": {"a": hostile(random)}}
        made.result(made.reply(thinking, call)[1], hostile(random))
        made.say(f"{hostile(random)} said")
    markdown = run("export", save(made, title="<img src=//x> ![a](//x)\n## User", cwd="`<h2>")).stdout
    for parser in PARSERS:
        headings, others = active_parts(markdown, parser)
        assert (headings[1:], others) == (["User", "Assistant"] * 30, [])


@pytest.mark.parametrize(
    "text",
    [
        "Use **bold**, `Vec<T>` and `a[0](b)`, if a < b.",
        "- one\n  - [ ] two\n\n1. three\n\n> quoted\n\n---",
        "| a | b |\n|---|---|\n| `<c>` | d |",
        "```python\n# a comment\nprint('<b>')\n```",
        "````\n```\n````",
        r"C:\Users\dev and https://example.com/a_b",
    ],
)
def test_ordinary_markdown_is_left_as_it_is(text):
    assert prose(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("## Plan\nFirst", "<p><strong>Plan</strong></p>\n<p>First</p>\n"),
        ("a <b> [c](d)", "<p>a &lt;b&gt; [c](d)</p>\n"),
        (
            "1. Run:\n   ```sh\n   ls\n   ```",
            '<ol>\n<li>Run:</li>\n</ol>\n<pre><code class="language-sh">ls\n</code></pre>\n',
        ),
        ("```\nnever closed", "<pre><code>never closed\n</code></pre>\n"),
        ("```mermaid\ngraph\n```", "<pre><code>mermaid\ngraph\n</code></pre>\n"),
    ],
)
def test_what_is_rewritten_still_reads_the_same(text, shown):
    assert PARSERS[0].render(prose(text)) == shown


def test_what_only_githubs_dialect_would_obey_is_escaped():
    """There a bare address runs up to an ASCII space, and a link can be defined right after a check box."""
    assert "<img" not in prose("http://x/\u2028`<img src=//x>`")
    assert prose("- [x] [a]: //x") == "- [x] \\[a]: //x"
