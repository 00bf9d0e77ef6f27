import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A background job inherits an ignored SIGINT, Dagster copies that to SIGTERM, and the processes
# that tests start would inherit both.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).resolve().parent.parent
_SHARED = Path(os.environ.get("ROBUSTREVIEWS_TEST_DATA", ROOT.parent / "shared"))

for _name in [name for name in os.environ if name.startswith(("ROBUSTREVIEWS_", "DAGSTER_"))]:
    if _name != "ROBUSTREVIEWS_TEST_DATA":
        del os.environ[_name]


_LONG_FILES = ("test_ui.py", "test_refresh.py", "test_end_to_end.py", "test_docs.py")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that the test processes end together."""
    items.sort(key=lambda item: item.path.name not in _LONG_FILES)


def _public_data(name):
    if not (_SHARED / name).is_dir():
        pytest.skip(
            f"the public data '{name}' is absent; set ROBUSTREVIEWS_TEST_DATA to its parent"
        )
    return _SHARED / name


@pytest.fixture(scope="session")
def corpora():
    return _public_data("corpora")


@pytest.fixture(scope="session")
def keypoints():
    return _public_data("keypoints")


@pytest.fixture(scope="session")
def seeds():
    return ROOT / "seeds"


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)
