// Turns the LaTeX in records into MathML. What does not parse stays as readable source.
"use strict";

const prose = (() => {
  // $$…$$, \[…\], \(…\), or $…$ that does not look like two prices.
  const DELIMITED =
    /\$\$([^$]+?)\$\$|\\\[([^]{1,2000}?)\\\]|\\\(([^]{1,2000}?)\\\)|(?<!\\)\$(?!\d[^$]*\s\$)((?:\\[^]|[^$\\\n]){1,2000}?)\$(?!\d)/g;
  // Markdown escapes the brackets of a citation such as [S1] or [2, 5] in the same way.
  const CITATION = /^[A-Za-z]?\d+(?:, ?[A-Za-z]?\d+)*$/;
  const BARE_COMMAND = /(?<!\S)(\S*\\[A-Za-z|{]\S*)/;

  function source(text) {
    const code = document.createElement("code");
    code.className = "tex";
    code.textContent = text;
    return code;
  }

  function formula(tex, written) {
    const holder = document.createElement("span");
    holder.title = written;
    try {
      holder.append(texToMathML(tex));
    } catch {
      return source(written);
    }
    return holder;
  }

  // Without delimiters nobody knows where a formula ends, so commands are only set apart.
  function undelimited(text) {
    return text.split(BARE_COMMAND).map((piece, index) => (index % 2 ? source(piece) : piece));
  }

  function typeset(text) {
    const nodes = document.createDocumentFragment();
    const add = (pieces) => pieces.forEach((piece) => nodes.append(piece));
    let done = 0;
    for (const match of text.matchAll(DELIMITED)) {
      add(undelimited(text.slice(done, match.index)));
      const isCitation = match[2] !== undefined && CITATION.test(match[2]);
      add([isCitation ? `[${match[2]}]` : formula(match.slice(1).find(Boolean), match[0])]);
      done = match.index + match[0].length;
    }
    add(undelimited(text.slice(done)));
    return nodes;
  }

  function render(root) {
    for (const element of root.querySelectorAll(".prose")) {
      if (/[$\\]/.test(element.textContent)) element.replaceChildren(typeset(element.textContent));
    }
  }

  render(document);
  return { render };
})();
