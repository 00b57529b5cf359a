import { assert, scenario } from "../browser.js";

const LINK = 'href="https://example.com/" title="https://example.com/" target="_blank" rel="noopener noreferrer"';
const CASES = [
  ["a **b** *c* ~~d~~ `<e>`", "<p>a <strong>b</strong> <em>c</em> <del>d</del> <code>&lt;e&gt;</code></p>"],
  ["snake_case_name and 2 * 3 * 4", "<p>snake_case_name and 2 * 3 * 4</p>"],
  ["# Title\r\n\r\n> quoted", "<h3>Title</h3><blockquote><p>quoted</p></blockquote>"],
  ["3. a\n   - b\n4. c", '<ol start="3"><li>a<ul><li>b</li></ul></li><li>c</li></ol>'],
  ["**open and [unclosed", "<p>**open and [unclosed</p>"],
  ["Under\n=====", "<h3>Under</h3>"],
  ["- a\n\t- b", "<ul><li>a<ul><li>b</li></ul></li></ul>"],
  ["[site][ref]\n\n[ref]: https://example.com", `<p><a ${LINK}>site</a></p>`],
  ["&copy; &#65; &amp;lt;", "<p>© A &amp;lt;</p>"],
];
const DOCUMENT = `${CASES.map(([text]) => text).join("\n\n")}\n\n\`\`\`js\nlet a;\n\nlet b;\n\`\`\`\n| a | b |\n|--|-:|\n| 1 | 2 |\n\nend`;

await scenario(async (page) => {
  const draw = await page.evaluateHandle(async () => {
    const { markdown } = await import("/console/ui/rendered.js");
    return async (text, piece = text.length) => {
      const element = document.querySelector("main").appendChild(markdown(""));
      for (let end = piece; end < text.length + piece; end += piece) {
        element.show({ kind: "markdown", text: text.slice(0, end) });
        await new Promise(requestAnimationFrame);
      }
      while (element.drawn !== element.source) await new Promise(requestAnimationFrame);
      element.remove();
      return element.innerHTML;
    };
  });
  const html = (text, piece) => draw.evaluate((draw, given) => draw(...given), [text, piece]);

  for (const [text, wanted] of CASES) assert.equal(await html(text), wanted);
  assert.match(await html("Run:\n\n    a *b*"), /<pre><code>a \*b\*<\/code><\/pre>/);

  const whole = await html(DOCUMENT);
  // The order of an element's attributes is that in which they came.
  const sorted = (markup) => markup.replace(/<\w+ [^>]*>/g, (tag) => tag.slice(0, -1).split(" ").toSorted().join(" "));
  for (const piece of [1, 3, 7, 50]) {
    assert.equal(sorted(await html(DOCUMENT, piece)), sorted(whole), "where the deltas are cut makes no difference");
  }

  // Each of these overflows the stack or never ends in a naive parser.
  for (const unit of ["> ", "- ", "[", "*a ", "`a``", "[a](", "**a*"]) {
    assert.match(await html(`${unit.repeat(30_000)}x`), /x/, unit);
  }
});
