// Turns one inline TeX formula into MathML, or throws. It makes only MathML elements and text
// nodes, and has no macros or links, so a record's formula can do nothing but show itself.
"use strict";

function texToMathML(tex) {
  const known = texSymbols;
  const tokens = tex.match(/\\[A-Za-z]+|\\[^]|[^]/gu) ?? [];
  // Words between two dollar signs mean that one of the signs has lost its partner.
  if (/^[^\\]*?([a-z]{2,} ){3}/.test(tex)) throw new SyntaxError("prose");
  let at = 0;
  let font = null;

  function node(name, content = [], attributes = {}) {
    const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", name);
    element.append(...[content].flat());
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  }
  const upright = (text) => node("mi", text, { mathvariant: "normal" });
  const operator = (text) => node("mo", text, { stretchy: "false" });

  function peek() {
    // A tab or a form feed is no space here, but what JSON left of \tau or \frac.
    while (/^[ \n]$/.test(tokens[at] ?? "")) at++;
    return tokens[at];
  }

  function next() {
    if (peek() === undefined) throw new SyntaxError("the formula ends early");
    return tokens[at++];
  }

  // The terms up to `closing`, which is passed over. With none, up to the end.
  function row(closing) {
    const terms = [];
    while (peek() !== closing) terms.push(term());
    at++;
    return node("mrow", terms);
  }

  function term() {
    const base = /^[_^]$/.test(peek()) ? node("mrow") : atom(true);
    const scripts = {};
    while (/^[_^]$/.test(peek() ?? "") || known.ignored.test(peek()?.slice(1))) {
      const mark = next();
      if (mark in scripts) throw new SyntaxError(`a second ${mark}`);
      if (mark.length === 1) scripts[mark] = atom();
    }
    const { _: low, "^": high } = scripts;
    if (!low && !high) return base;
    return node(low && high ? "msubsup" : low ? "msub" : "msup", [base, low ?? [], high ?? []].flat());
  }

  // As an argument, a number is one digit: \frac12 is a half.
  function atom(wholeNumber = false) {
    let token = next();
    if (token === "{") return row("}");
    if (token.length > 1 && token[0] === "\\") return command(token.slice(1));
    if (/[\\{}_^&#$\p{Cc}]/u.test(token)) throw new SyntaxError(`a stray ${token}`);
    if (/\d/.test(token)) {
      while (wholeNumber && /^\.?\d/.test(tokens.slice(at, at + 2).join(""))) token += tokens[at++];
      return node("mn", token);
    }
    if (/\p{L}/u.test(token)) return font ? upright(font(token)) : node("mi", token);
    if (token === "~") return command(" ");
    return /['/%|]/.test(token) ? upright(token.replace("'", "′")) : operator(token.replace("-", "−"));
  }

  function command(name) {
    if (known.letters.has(name)) return node("mi", known.letters.get(name));
    if (known.upright.has(name)) return upright(known.upright.get(name));
    if (known.operators.has(name)) return operator(known.operators.get(name));
    if (known.functions.has(name)) return node("mo", name, { lspace: "0.1em", rspace: "0.1em" });
    if (known.spaces.has(name)) return node("mspace", [], { width: `${known.spaces.get(name)}em` });
    if (known.ignored.test(name)) return node("mrow");
    if (known.text.test(name)) return node("mtext", words());
    if (known.fonts.has(name)) return inFont(known.fonts.get(name));
    if (known.accents.has(name)) {
      return node("mover", [atom(), node("mo", known.accents.get(name))], { accent: "true" });
    }
    if (/^[dt]?frac$/.test(name)) return node("mfrac", [atom(), atom()]);
    if (name === "sqrt") return root();
    if (name === "left") return node("mrow", [fence(), row("\\right"), fence()]);
    throw new SyntaxError(`unknown command \\${name}`);
  }

  function root() {
    if (peek() !== "[") return node("msqrt", atom());
    at++;
    const degree = row("]");
    return node("mroot", [atom(), degree]);
  }

  function fence() {
    const mark = atom().textContent;
    return mark === "." ? node("mrow") : node("mo", mark, { stretchy: "true" });
  }

  function inFont(letters) {
    const outer = font;
    font = letters;
    const content = atom();
    font = outer;
    return content;
  }

  function words() {
    if (peek() !== "{") return next();
    const end = tokens.indexOf("}", at);
    const text = tokens.slice(at + 1, end).join("").replace(/\\([%&#_ ])/g, "$1");
    if (end < 0 || /[\\{]/.test(text)) throw new SyntaxError("markup inside text");
    at = end + 1;
    return text.replaceAll(" ", "\u00a0");
  }

  return node("math", row(undefined));
}
