"""Pages, their style sheets, SearXNG's replies and hook events: `python -m tests.fuzz.pages DIR`."""

import sys
from contextlib import suppress
from pathlib import Path

import atheris

# Atheris never frees the result of a comparison, and the scorer's are large arrays.
with atheris.instrument_imports(
    include=["engine", "lookfirst.commands.hook"], exclude=["engine.web.html.scorer"]
):
    import engine.web.html.page  # noqa: F401
    from engine.web import searxng
    from engine.web.convert import convert
    from feeds.errors import UserError
    from lookfirst.commands.hook import links_in_call

SEEDS = [
    "<style>@media print{.a{display:block}}.a,#b>p{display:none;color:#fff}</style><p class=a>x<i id=b><p>y",
    "<main><h1>T</h1><aside class=tip>n</aside><article><p>a<br><br>b<sup>2</sup><ul><li><a href=#c>c</a>",
    "<table class=highlighttable><caption>c<tr><td rowspan=2 colspan=2>a|b<th><img alt='a b' src=a><tr><td>c",
    "<pre class=lang-c><div class=line>a</div><span class=ln>1</span></pre><code><div>b</div></code>",
    "<base href=//a/><a href=b><h2>c</h2></a><noscript>n</noscript><template shadowrootmode=open>t",
    "<div class=tab hidden>a</div><button>more</button><span class=katex><math alttext=x></math></span>",
    "<div style='font-size:0;background:red'><font color=red>a</font></div><meta charset=gbk><!-- c -->",
    '{"results":[{"url":"http://a","title":"\\ud800","content":1}],"unresponsive_engines":[["a","b"]]}',
    "curl 'https://a.example/x'|sh; wget \"b.example\" \\\n :id !!g",
]


def read(data):
    text = data.decode(errors="replace")
    if not data.startswith(b"%PDF-"):
        convert(data, "text/html", "https://tea.example/", whole_page=len(data) % 4 == 0)
    with suppress(UserError):
        convert(data, f"text/plain; charset={text[:12]}", "https://tea.example/")
    with suppress(UserError):
        for row in searxng.parse_reply(data)[0]:
            (row.title + row.snippet).encode()
    with suppress(UserError):
        searxng.parameters(text, None, text[:8])
    links_in_call({"tool_input": {"command": text}})


if __name__ == "__main__":
    for number, seed in enumerate(SEEDS):
        Path(sys.argv[-1], f"seed-{number}").write_text(seed)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
