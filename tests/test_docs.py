"""The manual's commands run, its links lead somewhere, and its dictionary is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dictionary import data_dictionary
from tests.support import ROOT, query

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.stem)
def test_a_pages_commands_run_in_order(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks(page):
        done = subprocess.run(
            [*INTERPRETERS[language], code],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"
    if page.stem == "writing-falsifiers":
        [(outcome, low, high)] = query(
            tmp_path / "data", "SELECT outcome, ci_low, ci_high FROM findings"
        )
        assert outcome == "claim_refuted"
        assert low < 3.14159 / 202 < high


def test_the_data_dictionary_is_current():
    page = ROOT / "docs" / "tables.md"
    if os.environ.get("UPDATE_EXPECTED"):
        page.write_text(data_dictionary())
    assert page.read_text() == data_dictionary(), "rerun with UPDATE_EXPECTED=1"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
