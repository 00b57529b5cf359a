import { assert, scenario } from "../browser.js";

const CASES = [
  ["a **b** *c* ~~d~~ `<e>`", "<p>a <strong>b</strong> <em>c</em> <del>d</del> <code>&lt;e&gt;</code></p>"],
  ["snake_case_name and 2 * 3 * 4", "<p>snake_case_name and 2 * 3 * 4</p>"],
  ["# Title\r\n\r\n> quoted", "<h3>Title</h3><blockquote><p>quoted</p></blockquote>"],
  ["3. a\n  - b\n4. c", '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>'],
  ["**open and [unclosed", "<p>**open and [unclosed</p>"],
];
const DOCUMENT = `${CASES.map(([text]) => text).join("\n\n")}\n\n\`\`\`js\nlet a;\n\nlet b;\n\`\`\`\n| a | b |\n|--|-:|\n| 1 | 2 |\n\nend`;

await scenario(async (page) => {
  const module = await page.evaluateHandle(() => import("/console/markdown/render.js"));
  for (const [text, html] of CASES) {
    assert.equal(await module.evaluate(({ markdown }, text) => markdown(text).innerHTML, text), html);
  }

  const [whole, ...streamed] = await module.evaluate(({ markdown, GrowingMarkdown }, text) => {
    const inPieces = (size) => {
      const growing = new GrowingMarkdown();
      for (let at = 0; at < text.length; at += size) growing.append(text.slice(at, at + size));
      const tail = growing.element.lastElementChild;
      tail.replaceWith(...tail.childNodes);
      return growing.element.innerHTML;
    };
    return [markdown(text).innerHTML, ...[1, 2, 3, 7, 50].map(inPieces)];
  }, DOCUMENT);
  for (const html of streamed) assert.equal(html, whole, "where the deltas are cut makes no difference");

  // Each of these overflows the stack or never ends in a naive parser.
  for (const unit of ["> ", "- ", "[", "*a ", "`a``", "[a](", "**a*"]) {
    const length = await module.evaluate(
      ({ markdown }, unit) => markdown(`${unit.repeat(30_000)}x`).textContent.length,
      unit,
    );
    assert.ok(length > 0, unit);
  }
});
