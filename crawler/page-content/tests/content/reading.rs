//! The Markdown and the text say what the page says.

use page_content::{Content, Document, Error, Part};

use crate::{markdown, parse};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong: Vec<_> = cases
        .iter()
        .map(|(html, wanted)| (html, markdown(html), wanted))
        .filter(|(_, got, wanted)| got != *wanted)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn structure() {
    check(&[
        ("<h2> A <br> b </h2><p> c </p>", "## A b\n\nc"),
        ("<h2>A<a class=x href=#a>¶</a></h2>a<br>b<br><br>c<hr>", "## A\n\na  \nb\n\nc\n\n***"),
        ("<summary><h3><b>A</b> <i>b</i></h3></summary>", "### A *b*"),
        ("<dl><dt> f(<i>x</i>)<dd>g</dl>", "**f(x)**\n\ng"),
        ("<a href='../x?a=1&b=2'>max_depth</a>", "[max_depth](http://a.test/x?a=1&b=2)"),
        ("<a href=/c><h2>T</h2><p>d</a>", "## [T](http://a.test/c)\n\n[d](http://a.test/c)"),
        (
            "<b>Go!</b><a href=/(c)>d</a> Go!<a href=/>e</a>",
            "**Go\\!**[d](http://a.test/\\(c\\)) Go\\![e](http://a.test/)",
        ),
        ("<code><a href=/c>f</a></code>", "[`f`](http://a.test/c)"),
        ("<code>a</code><code>b</code> <b>c</b><b>d</b>", "`ab` **cd**"),
        ("<code>a\n    b</code>", "`a b`"),
        ("<b>Note:</b>x <a href='javascript:x()'>y</a>", "<b>Note:</b>x y"),
        ("<b>Do <em>not</em> touch </b>it, <s>30</s> 20", "**Do *not* touch** it, ~~30~~ 20"),
        ("<blockquote>a<blockquote>b</blockquote><p>c</blockquote>d", "> a\n>\n> > b\n>\n> c\n\nd"),
        ("Press <button>Go</button>, <q>now</q>", "Press Go, “now”"),
    ]);
}

#[test]
fn lists_have_the_numbers_of_a_browser() {
    check(&[
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<ol><li>a<li value=7>b<li>c</ol>", "1. a\n\n7) b\n8) c"),
        ("<ol><li>a</ol><ol><li>b</ol>", "1. a\n\n1) b"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n\n1) b"),
        ("<ol><li><li hidden>a</li><div><li>b</li></div></ol>", "2. b"),
        ("<ol type=a><li>a<li>b</ol><ol type=I start=9><li>c</ol>", "- a. a\n- b. b\n\n- IX. c"),
        ("a<ol start=3><li><ul><li>b</ul></ol>", "a\n\n3. - b"),
        ("<ul><li><input type=checkbox><div><p>a</ul>", "- [ ] a"),
        ("<ol start=-1><li>a</ol>", "- -1\\. a"),
        ("<ul><li>a</li><ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<ul><li><p>a<pre>b\n\nc</pre><li>d</ul>", "- a\n\n  ```\n  b\n\n  c\n  ```\n- d"),
        (
            "<ul><li><input type=checkbox checked>a<li><label><input type=checkbox></label> b</ul>",
            "- [x] a\n- [ ] b",
        ),
    ]);
}

#[test]
fn tables_keep_each_cell_in_its_column() {
    check(&[
        ("<table><tr><td><h1>a</h1><td>b</table>", "# a\n\nb"),
        (
            "<table><tr><th>a|b<td>1<tr><th>c<td><p>2<p>3</table>",
            "|  |  |\n| --- | --- |\n| a\\|b | 1 |\n| c | 2<br>3 |",
        ),
        (
            "<table><tr><th colspan=2>a<tr><td rowspan=2>b<td>c<tr><td>d</table>",
            "| a |  |\n| --- | --- |\n| b | c |\n| b | d |",
        ),
        (
            "<table><thead><tr><td>a<td rowspan=9>b<tfoot><tr><td>f<td>g<tbody><tr><td>c<td rowspan=0>d<tr><td>e</table>",
            "| a | b |\n| --- | --- |\n| c | d |\n| e | d |\n| f | g |",
        ),
        ("<table><tr><th>a<th>b<tr><td colspan=99>c</table>", "| a | b |\n| --- | --- |\n| c |  |"),
        (
            "<table><tr><th>a<th>b<tr><td><ol><li>c<li>d</ol><td><pre>e:\n  f</pre></table>",
            "| a | b |\n| --- | --- |\n| 1. c<br>2. d | `e:`<br>`  f` |",
        ),
    ]);
}

#[test]
fn code_has_its_lines_language_and_title() {
    check(&[
        ("<pre>\n if a:\n\n\t<b>b</b> &lt; ```</pre>", "````\n if a:\n\n\tb < ```\n````"),
        ("<pre class=language-rust>a<br><br>b<button>Copy</button></pre>", "```rust\na\n\nb\n```"),
        (
            "<div class=highlight-c><div><div><div><pre><span class=linenos> 1</span>a</pre>",
            "```c\na\n```",
        ),
        (
            "<pre><code data-lang=go><span class=line><span class=ln>1</span>a\n</span><span class=line>2\n</span>",
            "```go\na\n2\n```",
        ),
        (
            "<pre><span style='user-select:none'>1</span>a\n<span class=mi>2</span>",
            "```\na\n2\n```",
        ),
        (
            "<pre><i class=linenos data-line=1></i>a\n<i class=linenos data-line=2></i>b",
            "```\na\nb\n```",
        ),
        ("<pre class=line-numbers><code class=line-numbers>42", "```\n42\n```"),
        (
            "<pre><span class=line>a</span><span class=line></span><div class=line>b</div><div>c</div>",
            "```\na\n\nb\nc\n```",
        ),
        ("<pre class='brush: js;' data-title=a.js>b</pre>", "a.js\n\n```js\nb\n```"),
        ("<div><pre>a</pre><div class=line-numbers-wrapper>1<br></div></div>", "```\na\n```"),
        (
            "<div class=language-yaml><table><tr><th colspan=2>a.yml<tr><td><pre>1\n2</pre><td><pre>a:\n  b</pre></table>",
            "a.yml\n\n```yaml\na:\n  b\n```",
        ),
        (
            "<table><tr><td class=blob-num><td class=blob-code>a:<tr><td class=blob-num><td>\n<tr><td class=blob-num><td>  b</table>",
            "```\na:\n\n  b\n```",
        ),
        (
            "<table><tr><td>1<td><code>a</code><tr><td>2<td><code>b</code></table>",
            "|  |  |\n| --- | --- |\n| 1 | `a` |\n| 2 | `b` |",
        ),
        ("<div style='white-space: pre'>a:\n  b</div>", "```\na:\n  b\n```"),
        ("<p style=white-space:pre-wrap>a\n<a href=/>b</a>", "a  \n[b](http://a.test/)"),
        ("<code>a:<br>\n&nbsp;b</code>", "```\na:\n b\n```"),
        ("<pre class=linenums>a</pre><pre class=linenums>42</pre>", "```\na\n```\n\n```\n42\n```"),
    ]);
}

#[test]
fn maths_comes_once_and_as_tex() {
    let mathml = r"<math><semantics><mn>34</mn><annotation encoding=application/x-tex>\frac34</annotation></semantics></math>";
    check(&[
        (
            &format!("a <span class=katex>{mathml}<span aria-hidden=true>43</span></span>"),
            r"a $\frac34$",
        ),
        (
            &format!("a<span class=katex-display><span class=katex>{mathml}43</span></span>b"),
            "a\n\n$$\\frac34$$\n\nb",
        ),
        (
            &format!(
                "<span class=mwe-math-element><span style=display:none>{mathml}</span><img src=f alt=g></span>"
            ),
            r"$\frac34$",
        ),
        ("<mjx-container><mjx-math>x</mjx-math><mjx-assistive-mml><math><mi>x</mi></math>", "$x$"),
        (
            "<span class=MathJax_Preview>x</span><span class=MathJax><math>x</math></span><script type=math/tex>x_1</script>",
            "$x_1$",
        ),
        ("<script type='math/tex; mode=display'>a % b\n+ c</script>", "$$a + c$$"),
        (
            r"<div class=arithmatex>\[ a_1 * b \]</div><span class='math inline'>c^2</span>",
            "$$a_1 * b$$\n\n$c^2$",
        ),
        (
            r"<script src=mathjax.js></script>\(a*b\), $c*d$, $5 or *$6 <code>\(e\)</code>",
            r"$a*b$, $c*d$, $5 or \*$6 `\(e\)`",
        ),
        (r"\(a\) and \(\alpha\) <span class=math>Math</span>", r"\\(a\\) and $\alpha$ Math"),
        (
            "<math><mfrac><mn>3</mn><msqrt><msup><mi>x</mi><mn>10</mn></msup></msqrt></mfrac></math>5",
            r"$\frac{3}{\sqrt{x^{10}}}$ 5",
        ),
        (
            "<math display=block><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr></mtable></math>",
            r"$$\begin{matrix} 1 & 2 \end{matrix}$$",
        ),
        (
            "<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>",
            "${}_{6}^{14}C$",
        ),
        (r"<span class=math>\(&lt;b>[a](b)\)</span>", "$< b>[a] (b)$"),
        (
            r"<p>$$\frac{a}{b} \\<br>c$$<p>\begin{x}d\end{x}",
            "$$\\frac{a}{b} \\\\ c$$\n\n$$\\begin{x}d\\end{x}$$",
        ),
        (
            "<mml:math><mml:mfrac><mml:mn>3</mml:mn><mml:mn>4</mml:mn></mml:mfrac></mml:math>",
            r"$\frac{3}{4}$",
        ),
    ]);
}

#[test]
fn raised_and_lowered_text_stays_apart() {
    check(&[
        (
            "2<sup>31</sup>, 1<sup>st</sup>, 1010<sub>2</sub>, H<sub>2</sub>O",
            "2^31, 1st, 1010_2, H_2O",
        ),
        (
            "<b>10</b><sup>-3</sup> 2<sup>n+1</sup> 2<sup>3</sup>4 1990.<sup>1</sup>",
            "**10**^-3 2^(n+1) 2^3 4 1990.^1",
        ),
        ("a<sup>[1]</sup> <sub>small print</sub>", r"a\[1\] small print"),
        ("<ruby>薬<rp>(</rp><rt>や</rt><rp>)</rp>缶<rt>かん</rt></ruby>で", "薬(や)缶(かん)で"),
        (
            "10<span style=vertical-align:super>3</span><pre>2<sup>31</sup></pre>",
            "10^3\n\n```\n2^31\n```",
        ),
        ("<span>3</span><span class=sr-only>/</span><span>4</span>", "3/4"),
        ("<span style=display:block>1</span><span style=display:block>2</span>", "1\n\n2"),
    ]);
}

#[test]
fn each_panel_is_under_its_label() {
    let wanted = "**A**\n\na\n\n**B**\n\nb";
    check(&[
        (
            "<div><button role=tab aria-controls=x>A</button><button role=tab id=y>B</button></div><p id=x>a<p role=tabpanel aria-labelledby=y hidden>b",
            wanted,
        ),
        (
            "<ul><li role=tab>A<li role=tab>B</ul><div><p role=tabpanel>a<p role=tabpanel hidden>b</div>",
            wanted,
        ),
        (
            "<ul><li><a data-toggle=tab href=#x>A</a><li><a data-toggle=tab href=#y>B</a></ul><p id=x>a<p id=y hidden>b",
            wanted,
        ),
        (
            "<div class=tabbed-labels><label for=x>A</label><label for=y>B</label></div><div><p>a<p>b</div>",
            wanted,
        ),
        (
            "<div class=tab-set><label for=x>A</label><p>a</p><label for=y>B</label><p>b</p></div><div><p><p></div>",
            wanted,
        ),
        (
            "<details><summary>A</summary>a</details><details><summary>B</summary>b</details>",
            wanted,
        ),
        ("<div><button>Why?</button></div><p hidden>a<p hidden>b", "**Why?**\n\na"),
        (
            "<h3><button aria-expanded=false aria-controls=x>A</button></h3><p id=x hidden>a",
            "### A\n\na",
        ),
        (
            "<ul class=tabs><li><a href=#x>A</a><li><a href=#y>B</a></ul><p id=x>a<p id=y hidden>b",
            wanted,
        ),
        (
            "<div class=tab><button>A</button><button>B</button></div><p class=c>a<p class=c hidden>b",
            wanted,
        ),
        (
            "<button class=accordion>A</button><p hidden>a</p><button aria-expanded=false>B</button><p hidden>b",
            wanted,
        ),
        ("<dl><dt>A<dd hidden>a<dt>B</dl><p class=faq-answer hidden>b", wanted),
    ]);
}

#[test]
fn callouts_icons_and_images() {
    check(&[
        (
            "<div class='admonition danger'><p class=admonition-title>A<p>b</div>c",
            "> A\n>\n> b\n\nc",
        ),
        ("<aside class=callout--tip aria-label=Tip>a</aside>", "> **Tip**\n>\n> a"),
        (
            "<svg><title>Yes</title></svg><i title=No></i><svg aria-hidden=true aria-label=x></svg>",
            "Yes No",
        ),
        ("<p><i></i><span class=sr-only>Yes</span><p>a<span class=sr-only>b</span>", "Yes\n\na"),
        ("<a href=/>a<svg aria-label=External></svg></a><link title=Feed>", "[a](http://a.test/)"),
        ("<base href=/b/><img src=i.png alt=I>", "![I](http://a.test/b/i.png)"),
        ("<img srcset='a,1 1x,b,2 2x, c'>", "![](http://a.test/d/b,2)"),
        ("<img src=wait data-lazy-src=a><img src=data:, alt=b>", "![](http://a.test/d/a)b"),
        ("<picture><source srcset=a><img></picture>", "![](http://a.test/d/a)"),
        (
            "See <a href=#a>§</a> 3, <button aria-label=Save></button>.",
            "See [§](http://a.test/d/#a) 3, Save.",
        ),
        ("<div class=admonitionblock><table><tr><td>Note<td>a</table></div>", "> Note\n>\n> a"),
        (
            "<img data-lazy=true src=a><img src=data:,><noscript><img src=b></noscript>",
            "![](http://a.test/d/a)![](http://a.test/d/b)",
        ),
    ]);
}

#[test]
fn parts_stand_where_a_browser_puts_them() {
    check(&[
        (
            "<x-y>c<b slot=n>a</b><b slot=z>z</b><template shadowrootmode=open><slot name=n>y</slot> b <slot></slot> <slot name=m>d</slot></template></x-y>",
            "**a** b c d",
        ),
        (
            "<p>a</p><!--$?--><template id=B:0></template>Wait<!--/$--><p>d</p><div hidden id=S:0><p>b</p><template id=P:1></template></div><div hidden id=S:1>c</div>",
            "a\n\nb\n\nc\n\nd",
        ),
        ("a<div hidden id=S:0><template id=B:0></template></div>", "a"),
        (
            "<p>a</p><div class=printfooter>Retrieved from</div><a class=mw-jump-link href=#a>Jump to</a>",
            "a",
        ),
        (
            &format!("{}<table><tr><th>a<th>b</table>c", "<font size=1>".repeat(600)),
            "| a | b |\n| --- | --- |\n\nc",
        ),
    ]);
    let xhtml = |body: &str| {
        Document::parse(
            body.as_bytes(),
            Some("application/xhtml+xml"),
            &"http://a.test".parse().unwrap(),
        )
        .unwrap()
    };
    let page = xhtml(
        "<html><head><title>T</title><script/></head><body><b/>a&nbsp;<![CDATA[<b>]]><table><tr><td>c</td><td>d</td></tr></table></body></html>",
    );
    assert_eq!(
        (page.title().unwrap(), page.text(Part::Main)),
        ("T".into(), "a <b>\nc\td\n".into())
    );
    assert_eq!(xhtml("").markdown(Part::Main), "");
}

#[test]
fn the_text_says_the_same() {
    let html = "<h1>A</h1><ol start=7><li>2<sup>3</sup><ul><li><math><mi>x</mi></math></ul></ol><p class=note>*b*<pre>c\n d</pre>\
        <table><tr><th>e<th>f<th>g<tr><td><td><img src=y alt=Yes><td><p>h<p>i</table><a href=a>One</a><a href=b>Two</a>";
    assert_eq!(
        parse(html).unwrap().text(Part::Whole),
        "A\n7. 2^3\n   - $x$\n> *b*\nc\n d\ne\tf\tg\n\tYes\th i\nOne Two\n"
    );
}

#[test]
fn text_files_pass_through() {
    let read = |body: &[u8], kind| {
        Content::read(body, Some(kind), &"http://a.test".parse().unwrap(), Part::Main)
            .map(|it| it.markdown())
    };
    for kind in ["text/markdown", "text/plain", "application/octet-stream", ""] {
        assert_eq!(read(b"\xEF\xBB\xBF# *a*\r\n\r\n  b", kind).unwrap(), "# *a*\n\n  b\n");
    }
    for (body, kind) in
        [(&b"a"[..], "text/css"), (b"{}", "application/json"), (b"\0", "application/octet-stream")]
    {
        assert_eq!(read(body, kind), Err(Error::NotDocument));
    }
}

#[test]
fn a_page_that_needs_scripts_is_known() {
    let needs = |html: &str| parse(html).unwrap().content(Part::Main).needs_script();
    assert!(needs(
        "<nav><a href=/>A menu that is longer than any sign of waiting</a></nav><x-app></x-app><script></script>"
    ));
    assert!(needs(
        "<body><noscript>You need to enable JavaScript to run this app.</noscript><div id=a>Loading</div><script src=a></script>"
    ));
    assert!(
        !needs("<p>Hi<div id=modal></div><script src=a></script>")
            && !needs(&format!("<script src=a></script><noscript>{}", crate::prose()))
    );
}
