"""HTML as inert Markdown that says what a reader sees."""

import re
from html import escape

import pytest
import turbohtml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipeline.normalize.kinds import Unconvertible
from pipeline.normalize.kinds.html import html_to_markdown, tree
from pipeline.text.frontmatter import Note
from pipeline.text.gist import tags_of
from pipeline.text.links import links_in
from pipeline.text.markdown import lines_of
from pipeline.text.secrets import mask

RENDERER = MarkdownIt().enable(["table", "strikethrough"])
URL = "https://example.test/a"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("10<sup>6</sup> in 4 m<sup>2</sup>, 10<sup>−3</sup>, 2<sup>n+1</sup>", "10^6 in 4 m^2, 10^−3, 2^(n+1)"),
        ("x<sup>2</sup>y on the 1<sup>st</sup>, Acme<sup>®</sup>", "x^(2)y on the 1st, Acme®"),
        ("2<sup>2<sup>3</sup></sup>", "2^(2^(3))"),
        ("<mjx-container class=MathJax><mjx-math>x</mjx-math><math><mi>x</mi></math></mjx-container>", "x"),
        ("<ol type=a><li>x<li>y</ol>", "- a. x\n- b. y"),
        ("<code>a<br>&nbsp; b</code>", "```\na\n  b\n```"),
        ("<table class=highlight><tr> <td class=blob-num>1<td>a</tr> <tr> <td> b</table>", "```\na\n b\n```"),
        ("\\<code>[[a]]</code>", "\\\\ `[[a]]`"),
        ("<table><tr><td>a<td>b<tr class=line-through><td>1<td>2", "| a | b |\n| --- | --- |\n| ~~1~~ | ~~2~~ |"),
        ("H<sub>2</sub>O and 101<sub>2</sub>", "H₂O and 101₂"),
        ("2019<sup><a href='#n'>3</a></sup>, 250<a href='#n'><sup>1</sup></a>", "2019\\[3\\], 250^1"),
        ("<del>40</del><ins>25</ins> euros, <s>5 ml</s>.", "~~40~~ 25 euros, ~~5 ml~~."),
        ("<span style='text-decoration: line-through'>40</span> 25", "~~40~~ 25"),
        ("<style>.c1{vertical-align:super}</style>10<span class='c0 c1'>6</span>", "10^6"),
        ("<math><mi>q</mi><mo>=</mo><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "q=(1/2)"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup></math> seeds", "10^6 seeds"),
        ("<math alttext='\\frac12'><mn>1</mn><mn>2</mn></math>", "`\\frac12`"),
        ("by <time>4 March</time><aside>Never.</aside>", "by 4 March\n\nNever."),
        ("<ul><li><input type=checkbox checked>a<li><input type=checkbox>b</ul>", "- ☑ a\n- ☐ b"),
        ("<ol start=4><li>a<ul><li>b</ul><li>c</ol>", "4. a\n   - b\n5. c"),
        ("<ol reversed><li>a<li>b</ol>", "- 2\\. a\n- 1\\. b"),
        ("a<br>b<br><br>1986. c", "a\nb\n\n1986\\. c"),
        ("<div style='white-space: pre-wrap'>a\nb</div>", "a\nb"),
        ("<blockquote><p>a</p><p>b</p></blockquote>", "> a\n>\n> b"),
        ("<pre><div><span>a</span></div><div>  b</div></pre>", "```\na\n  b\n```"),
        ("<pre><div>a<br></div><div><br></div><div>b<br></div></pre>", "```\na\n\nb\n```"),
        ("<pre><code class=language-python>a<br>  b</code></pre>", "```python\na\n  b\n```"),
        ("<pre class=language-dataviewjs>a</pre>", "```\na\n```"),
        ("<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\n b</pre></table>", "```\na\n b\n```"),
        (
            "<table><caption>C</caption><tr><th colspan=2>a<th>b<tr><td rowspan=2>1<td>2<td>3<tr><td>4<br>5<td>6",
            "C\n\n| a |  | b |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n|  | 4; 5 | 6 |",
        ),
        ("<table><tr><td><h1>a</h1><td><table><tr><td>Total<td>9</table></table>", "## a\n\nTotal · 9"),
        (f"<base href={URL}><a href=b>c <b>d</b></a> <a href='javascript:x'>e</a>", f"[c **d**]({URL[:-1]}b) e"),
        ("<h2>Tools<a href='#t'>¶</a></h2>", "## Tools"),
        ("a<p hidden>b<p style='display:none'>c</p><script>d</script><noscript>e</noscript>", "a"),
        ("<div role=tabpanel hidden>a</div><details><summary>b</summary>c</details>", "a\n\nb\n\nc"),
        ("<label>Name<input value=Ann></label><input type=password value=x>", "Name Ann"),
        ("<div>" * 5000 + "deep", "deep"),
    ],
    ids=lambda text: text[:30],
)
def test_what_a_reader_sees(html, markdown):
    assert html_to_markdown(html) == markdown


def test_a_key_that_elements_split_is_still_masked():
    assert "aB3d" not in mask(html_to_markdown(f"<span>ghp_</span><b>{'aB3d' * 4}</b><wbr>{'aB3d' * 5}"))


@pytest.mark.parametrize(
    "html",
    [
        "a" * (tree.MAX_BYTES + 1),
        "<p>" * (tree.MAX_TAGS + 1),
        f"<a href={URL}{'a' * 3000}>" + "b<br>" * 20_000,
    ],
    ids=["bytes", "tags", "links"],
)
def test_past_a_limit_it_is_refused(html):
    with pytest.raises(Unconvertible, match="limit"):
        html_to_markdown(html)


TAGS = [
    *[
        "p",
        "div",
        "b",
        "i",
        "del",
        "sup",
        "sub",
        "code",
        "pre",
        "ul",
        "ol",
        "li",
        "blockquote",
        "table",
        "tr",
        "td",
        "th",
        "h2",
        "br",
        "span",
        "q",
        "math",
        "mfrac",
        "caption",
    ],
    f"a href={URL}",
    "a href=STATE.md",
    "ol start=7",
    "ol reversed",
    "td colspan=2 rowspan=2",
    "input type=checkbox",
    "div style=white-space:pre",
]
MARKUP = st.sampled_from([*(f"<{tag}>" for tag in TAGS), *(f"</{tag.split()[0]}>" for tag in TAGS)])
SIGNS = [*"#![]()<>%:=$`~*_|\\-+^& \n\t\r", "garden", "1.", "[ ] ", "```", "~~~", "    ", "#garden", "[[STATE]]", "<%"]


@given(st.lists(MARKUP | st.sampled_from(SIGNS).map(escape), max_size=40).map("".join))
def test_no_page_gives_an_instruction(html):
    markdown = html_to_markdown(html)
    note = Note(f"# Title\n\n{markdown}\n\nThe end.\n")
    assert not tags_of(note)
    assert all(link.target == URL for link in links_in(note.body))
    assert all(line.box is None for line in lines_of(note.body))
    assert "<%" not in markdown
    rendered = RENDERER.render(note.body)
    assert rendered.endswith("<p>The end.</p>\n")
    assert not re.search(r'<img|<!--|href="(?!http)|class="language', rendered)


@given(st.lists(MARKUP.filter(lambda tag: not re.search("su[bp]|caption|math", tag)), max_size=40))
def test_every_word_is_shown_once_and_in_order(tags):
    html = "".join(f"{tag} w{number}w " for number, tag in enumerate(tags))
    shown = turbohtml.parse(RENDERER.render(html_to_markdown(html))).text
    assert re.findall(r"w\d+w", shown) == re.findall(r"w\d+w", turbohtml.parse(html).text)
