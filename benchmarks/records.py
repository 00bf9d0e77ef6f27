"""Generates Pith records of about 24 KB, with the long tails that real ones have.

Each paper has one of 40 topics, which shapes its words, keywords and citations. All three follow
Zipf's law, so most keywords and cited works occur once and a few occur everywhere.
"""

import argparse
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

_FUNCTION_WORDS = (
    "the of and to a is in that for with on as by not are this it be or which from an at its if "
    "but under than can only when does between should each rather because so would also"
)
_GENERAL_WORDS = (
    "paper claim result method model analysis proof bound assumption experiment theorem baseline "
    "data error rate evidence section authors show argument setting performance estimate table "
    "central empirical theoretical condition parameter sample test reported stated derivation "
    "comparison contribution approach framework benchmark accuracy variance limit regime lemma "
    "equation figure holds fails depends requires provides supports improves gives remains "
    "strong weak main simple standard novel general specific optimal robust consistent"
)
_SUBJECTS = (
    "federated client aggregation heterogeneity; diffusion denoising sampler score; "
    "graph node message spectral; policy reward agent exploration; language prompt token decoding; "
    "image segmentation pixel detection; causal intervention treatment confounder; "
    "privacy noise membership leakage; adversarial attack perturbation certified; "
    "protein molecule binding folding; quantum qubit entanglement circuit; "
    "galaxy redshift halo lensing; neutrino collider boson decay; "
    "superconductor lattice phonon magnetic; manifold curvature geodesic metric; "
    "prime modular elliptic conjecture; stochastic gradient momentum convex; "
    "bayesian posterior prior variational; speech audio acoustic speaker; "
    "robot grasping locomotion manipulation; bandit regret arm auction; "
    "retrieval ranking query index; fairness bias demographic audit; "
    "pruning quantization sparsity compression; forecasting temporal seasonal anomaly; "
    "contrastive augmentation pretraining embedding; turbulence fluid vortex viscosity; "
    "genome cell expression sequencing; compiler verification program synthesis; "
    "wireless antenna channel beamforming; climate ocean precipitation aerosol; "
    "market portfolio volatility pricing; plasma tokamak instability confinement; "
    "neuron cortex spike synaptic; cryptographic protocol signature consensus; "
    "video motion tracking frame; kernel regression generalization margin; "
    "exoplanet transit stellar orbit; photonic laser cavity waveguide; "
    "continual forgetting transfer adaptation"
)
_TOPICS = [subject.split() for subject in _SUBJECTS.split("; ")]
_SYMBOLS = ("η", "≤", "ε", "–", "O(√T)", "(Eq. 7)", "[12]", "Section 4.2", "0.95")
_SYLLABLES = [c + v for c in "bcdfglmnprstv" for v in "aeiou"]
_ENDINGS = ("", "", "tion", "al", "ic", "ing", "er", "ity", "ive", "ed", "s")
_MODELS = ("deepseek-v4-flash", "deepseek-v4-flash", "grok-4", "claude-opus")
_SENTENCE_WORDS = 27
_SENTENCES_PER_TOPIC = 2000
_START = datetime(2026, 1, 1, tzinfo=UTC)


def records(n: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """The first `n` records of a seed's sequence."""
    rng = random.Random(seed)
    weights = [1 / (rank + 4) for rank in range(len(_TOPICS))]
    for number in range(n):
        [topic] = rng.choices(range(len(_TOPICS)), weights)
        yield _Paper(rng, number, topic).record()


def write_records(folder: str | Path, n: int, seed: int = 0) -> Path:
    """Write one file per record."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for number, record in enumerate(records(n, seed)):
        (folder / f"{number:06}_{record['id'][:8]}.json").write_bytes(msgspec.json.encode(record))
    return folder


@lru_cache(maxsize=1 << 17)
def _word(number: int) -> str:
    """A made-up term. Low numbers are common, and short."""
    mixed = (number + 1) * 2654435761 % 2**32
    syllables = (_SYLLABLES[(mixed >> 6 * i) % len(_SYLLABLES)] for i in range(2 + number % 3 // 2))
    return "".join(syllables) + _ENDINGS[(mixed >> 20) % len(_ENDINGS)]


def _term(topic: int, rank: int) -> str:
    return _TOPICS[topic][rank] if rank < 4 else _word(rank * len(_TOPICS) + topic)


@lru_cache(maxsize=len(_TOPICS))
def _sentences(topic: int) -> list[str]:
    groups = (
        (0.448, _FUNCTION_WORDS.split()),
        (0.36, _GENERAL_WORDS.split() + [_word(10**6 + i) for i in range(3000)]),
        (0.19, [_term(topic, rank) for rank in range(600)]),
        (0.002, list(_SYMBOLS)),
    )
    words = np.array([word for _, group in groups for word in group], dtype=object)
    tails = [1 / np.arange(3, len(group) + 3) ** 1.15 for _, group in groups]
    shares = np.concatenate([g[0] * t / t.sum() for g, t in zip(groups, tails, strict=True)])
    size = (_SENTENCES_PER_TOPIC, _SENTENCE_WORDS)
    drawn = np.random.default_rng(topic).choice(words, size, p=shares)
    return [(text := " ".join(row))[0].upper() + text[1:] + "." for row in drawn.tolist()]


class _Paper:
    def __init__(self, rng: random.Random, number: int, topic: int) -> None:
        self.rng, self.number, self.topic = rng, number, topic
        self.sentences = _sentences(topic)
        self.quality = rng.gauss(0, 1)
        self.model = rng.choice(_MODELS)

    def text(self, sentences: int) -> str:
        return " ".join(self.rng.choices(self.sentences, k=sentences))

    def rank(self, tail: float) -> int:
        return min(int(self.rng.paretovariate(tail)) - 1, 10**7)

    def grade(self, *words: Any) -> Any:
        """One of the words, which go from worst to best, more or less by the paper's quality."""
        level = (self.quality + self.rng.gauss(0, 0.7)) / 4 + 0.5
        return words[max(0, min(len(words) - 1, int(level * len(words))))]

    def field(self) -> int:
        """Mostly the paper's own topic."""
        return self.topic if self.rng.random() < 0.85 else self.rank(0.8) % len(_TOPICS)

    def keyword(self) -> str:
        topic, rank = self.field(), self.rank(0.3)
        return f"{_term(topic, rank % 600)} {_term(topic, (rank // 600 + rank * 7 + 1) % 599)}"

    def cited_title(self) -> str:
        topic, rank = self.field(), self.rank(0.2)
        work = random.Random(rank * len(_TOPICS) + topic)
        terms = [_term(topic, int(600 ** work.random()) - 1) for _ in range(work.randint(4, 7))]
        terms.insert(2, work.choice(("for", "of", "with", "in", "via")))
        title = " ".join(terms)
        return (title.title() if self.rng.random() < 0.2 else title.capitalize()) + ","

    def call(self) -> dict[str, Any]:
        low_high = {"tokens_in": (700, 30_000), "tokens_out": (1000, 13_000)}
        usage = {name: self.rng.randint(*bounds) for name, bounds in low_high.items()}
        return {"model": self.model, **usage, "duration_ms": self.rng.randint(15_000, 130_000)}

    def comments(self, count: int, sentences: int) -> list[dict[str, str]]:
        return [
            {"comment": self.text(sentences), "section": f"Section {self.rng.randint(1, 7)}"}
            for _ in range(count)
        ]

    def record(self) -> dict[str, Any]:
        rng, text, grade = self.rng, self.text, self.grade
        keywords = list(dict.fromkeys(self.keyword() for _ in range(8)))
        cited = {self.cited_title(): text(1) for _ in range(rng.randint(3, 9))}
        falsifier = text(3)
        month = self.number % 36
        return {
            "id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            "arxiv_id": f"{23 + month // 12}{month % 12 + 1:02}.{50_000 + self.number // 36:05}",
            "paper_version": rng.choice((1, 1, 1, 2, 3)),
            "verdict": grade("REJECT", "CONDITIONAL", "ACCEPT"),
            "confidence": rng.choice(("LOW", "MODERATE", "MODERATE", "HIGH")),
            "novelty_score": grade(3.0, 4.0, 5.0, 6.0, 7.0, 8.0),
            "correctness_risk": grade("high", "medium", "low"),
            "formal_verification": "none",
            "parameter_count": rng.randint(0, 6),
            "one_line_summary": f"On {keywords[0]}: {text(1)}",
            "lead": f"A study of {' and '.join(keywords[:2])}. {text(7)}",
            "discovery_kind": rng.choice(("new_application", "new_method", "extension")),
            "skeptic_critique": {
                **self.call(),
                "headline": text(1),
                "rationale": text(7),
                "concrete_test": text(4),
                "verdict_should_be": grade("REJECT", "UNCHANGED", "UNCHANGED", "UNCHANGED"),
                "load_bearing_attack": text(9),
                "agreement_with_reader": rng.choice(("agree", "partial", "disagree")),
            },
            "referee_report": {
                **self.call(),
                "summary": text(5),
                "significance": text(5),
                "major_comments": self.comments(rng.randint(2, 4), 4),
                "minor_comments": self.comments(rng.randint(3, 7), 1),
                "recommendation": grade("reject", "major_revision", "minor_revision", "accept"),
                "confidential_remarks": text(3),
            },
            "author_rebuttal": None,
            "desk_editor": {
                **self.call(),
                "letter": "Dear colleague,\n\n" + "\n\n".join(text(4) for _ in range(4)),
                "headline": text(1),
                "would_cite": grade(False, True),
                "reading_group": grade("no", "maybe", "yes"),
                "serious_thinker": grade("no", "yes", "yes"),
                "would_accept_peer_review": grade(False, True, True),
            },
            "rs_alignment": None,
            "lean_confirmation": None,
            "pith_extraction": self.extraction(keywords, falsifier, list(cited.values())),
            "created_at": (_START + timedelta(seconds=rng.uniform(0, 2e7))).isoformat(),
            "model_set": {"reader": self.model},
            "falsifier": falsifier,
            "supporting_citations": [
                {"cited_title": title, "cited_arxiv_id": None, "evidence_quote": why}
                for title, why in cited.items()
                if rng.random() < 0.9
            ],
            "review_version": 1,
        }

    def extraction(self, keywords: list[str], falsifier: str, whys: list[str]) -> dict[str, Any]:
        text = self.text
        headlines = [text(1)[:55].strip() for _ in range(5)]
        caches = {"cache_read_input_tokens": 384, "cache_creation_input_tokens": 0}
        call = self.call()
        return {
            **self.call(),
            **caches,
            "msc": [f"{60 + self.topic}C{self.rng.randint(10, 40)}"],
            "pacs": [],
            "headline": text(1),
            "keywords": keywords,
            "falsifier": falsifier,
            "feed_emoji": "🎯",
            "temperature": 0.7,
            "pith_summary": text(6),
            "feed_headline": text(1)[:60].strip(),
            "feed_subtitle": text(1)[:90].strip(),
            "key_machinery": text(4),
            "core_discovery": text(5),
            "pith_inferences": [text(2) for _ in range(4)],
            "forward_implications": [text(1) for _ in range(4)],
            "supporting_citations": [
                {"why": why, "marker": f"[{3 * i + 1}]"} for i, why in enumerate(whys)
            ],
            "fun_headline_variants": headlines,
            "weakest_assumption_plain": text(2),
            "fun_headline_variants_meta": {
                **call,
                **caches,
                "raw": {"variants": headlines},
                "effort": "low",
                "cost_usd": round(call["tokens_out"] * 3e-7, 6),
                "raw_usage": {
                    "total_tokens": call["tokens_in"] + call["tokens_out"],
                    "prompt_tokens": call["tokens_in"],
                    "completion_tokens": call["tokens_out"],
                    "prompt_tokens_details": {"cached_tokens": 384},
                    "completion_tokens_details": {"reasoning_tokens": call["tokens_out"] - 80},
                },
                "temperature": 1.0,
                "reasoning_tokens": call["tokens_out"] - 80,
            },
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("n", type=int)
    parser.add_argument("--seed", type=int, default=0)
    write_records(**vars(parser.parse_args()))
