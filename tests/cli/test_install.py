"""The wheel, installed outside the checkout, with neither extra."""

import importlib.metadata
import os
import subprocess
import sys
import venv
from urllib.parse import quote

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT, query


def link_dependencies(site, requirements, linked):
    """Link in what a plain install would fetch, and nothing else, so that no network is needed."""
    for requirement, extras in requirements:
        wanted = Requirement(requirement)
        marker = wanted.marker
        key = (canonicalize_name(wanted.name), frozenset(wanted.extras))
        if key in linked or (
            marker and not any(marker.evaluate({"extra": e}) for e in ("", *extras))
        ):
            continue
        linked.add(key)
        found = importlib.metadata.distribution(wanted.name)
        assert wanted.specifier.contains(found.version, prereleases=True), requirement
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(found.locate_file(top))
        link_dependencies(site, [(r, wanted.extras) for r in found.requires or ()], linked)


def test_the_wheel_works_from_any_folder_without_the_extras(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", *offline, wheel], check=True)
    [site] = tmp_path.glob("env/lib/python*/site-packages")
    [installed] = importlib.metadata.distributions(path=[str(site)])
    link_dependencies(site, [(r, ()) for r in installed.requires], set())
    assert not (site / "torch").exists()

    work = tmp_path / "any folder"
    work.mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    printed = run(python.with_name("robustreviews"), "refresh", "--scale", "smoke")
    assert "5 completed, 1 unavailable" in printed
    assert 'pip install ".[vision]"' in printed
    assert query(work / "data", "SELECT count(*) FROM papers") == [(3,)]
    assert (work / "data" / "report" / "index.html").exists()
    loads = "import dagster_webserver, robustreviews.definitions as d; print(d.__file__)"
    assert run(python, "-c", loads).startswith(str(site))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git clone")
def test_a_git_url_installs_the_samples_and_dagsters_settings(tmp_path):
    source = f"robustreviews @ git+file://localhost{quote(str(ROOT))}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", "-q", "install", *offline, source], check=True)
    packaged = tmp_path / "robustreviews/_packaged"
    assert len(list(packaged.glob("seeds/*"))) == 3
    assert (packaged / "dagster.yaml").exists()
    assert (tmp_path / "bin/robustreviews").exists()
