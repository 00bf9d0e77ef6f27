// The TeX commands that tex.js knows, as tables from name to character.
"use strict";

const texSymbols = (() => {
  const table = (text) => {
    const words = text.trim().split(/\s+/);
    return new Map(words.flatMap((word, index) => (index % 2 ? [] : [[word, words[index + 1]]])));
  };
  const alphabet = (capital, small, exceptions = "") => (character) => {
    const special = table(exceptions).get(character);
    if (special || !/^[A-Za-z]$/.test(character)) return special ?? character;
    const code = character.charCodeAt(0);
    return String.fromCodePoint(code < 97 ? capital + code - 65 : small + code - 97);
  };
  const bold = alphabet(0x1d400, 0x1d41a);
  const boldItalic = alphabet(0x1d468, 0x1d482);
  const script = alphabet(0x1d49c, 0x1d4b6, "B ℬ E ℰ F ℱ H ℋ I ℐ L ℒ M ℳ R ℛ e ℯ g ℊ o ℴ");

  return {
    letters: table(`
      alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι
      kappa κ lambda λ mu μ nu ν xi ξ pi π varpi ϖ rho ρ varrho ϱ sigma σ varsigma ς tau τ upsilon υ
      phi ϕ varphi φ chi χ psi ψ omega ω ell ℓ hbar ℏ`),
    upright: table(`
      Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Upsilon Υ Phi Φ Psi Ψ Omega Ω infty ∞
      partial ∂ nabla ∇ emptyset ∅ varnothing ∅ top ⊤ intercal ⊺ bot ⊥ forall ∀ exists ∃ prime ′
      dagger † dots … ldots … cdots ⋯ triangle △ square □ checkmark ✓ % % $ $ # # & & _ _`),
    operators: table(`
      times × cdot ⋅ pm ± mp ∓ div ÷ ast ∗ star ⋆ circ ∘ bullet ∙ otimes ⊗ oplus ⊕ odot ⊙ le ≤ leq ≤
      ge ≥ geq ≥ leqslant ⩽ geqslant ⩾ lt < gt > ne ≠ neq ≠ ll ≪ gg ≫ approx ≈ sim ∼ simeq ≃ cong ≅
      equiv ≡ propto ∝ asymp ≍ lesssim ≲ gtrsim ≳ prec ≺ succ ≻ preceq ⪯ succeq ⪰ triangleq ≜
      coloneqq ≔ in ∈ notin ∉ ni ∋ subset ⊂ subseteq ⊆ supset ⊃ supseteq ⊇ cup ∪ cap ∩ setminus ∖
      backslash ∖ wedge ∧ land ∧ vee ∨ lor ∨ neg ¬ perp ⟂ parallel ∥ mid ∣ colon : to → rightarrow →
      leftarrow ← gets ← leftrightarrow ↔ Rightarrow ⇒ Leftarrow ⇐ Leftrightarrow ⇔ implies ⟹ iff ⟺
      longrightarrow ⟶ mapsto ↦ uparrow ↑ downarrow ↓ sum ∑ prod ∏ int ∫ bigcup ⋃ bigcap ⋂ { { } }
      lbrace { rbrace } lbrack [ rbrack ] langle ⟨ rangle ⟩ lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ | ‖
      Vert ‖ lVert ‖ rVert ‖ vert | lvert | rvert |`),
    functions: new Set(
      `log ln lg exp min max inf sup lim liminf limsup arg det dim ker deg gcd Pr sin cos tan sinh
       cosh tanh arcsin arccos arctan`.split(/\s+/),
    ),
    accents: table("hat ˆ widehat ˆ tilde ˜ widetilde ˜ bar ¯ overline ¯ dot ˙ ddot ¨ vec → check ˇ"),
    // The width of each, in em.
    spaces: new Map([...table(", 0.17 : 0.22 ; 0.28 ! 0 quad 1 qquad 2"), [" ", "0.3"]]),
    // Commands that change only a size or a position.
    ignored: /^([Bb]igg?[lr]?|middle|(no)?limits|(display|text)style)$/,
    text: /^(text(rm|it|bf|tt|sf|sc|normal)?|mbox|emph)$/,
    // Browsers know only one `mathvariant`, so the other fonts are Unicode's mathematical letters.
    fonts: new Map([
      ...["mathrm", "operatorname", "mathsf", "mathtt", "mathit"].map((name) => [name, (c) => c]),
      ["mathbf", bold],
      ["boldsymbol", boldItalic],
      ["bm", boldItalic],
      ["mathcal", script],
      ["mathscr", script],
      ["mathbb", alphabet(0x1d538, 0x1d552, "C ℂ H ℍ N ℕ P ℙ Q ℚ R ℝ Z ℤ")],
      ["mathfrak", alphabet(0x1d504, 0x1d51e, "C ℭ H ℌ I ℑ R ℜ Z ℨ")],
    ]),
  };
})();
