import pytest

from tests.compute.clusters import Cluster


@pytest.fixture(scope="package")
def standing_cluster(tmp_path_factory):
    """Two workers that outlive many runs. No test may harm them."""
    with Cluster(tmp_path_factory.mktemp("standing")) as cluster:
        cluster.add_workers(2, "--memory-limit", "2GiB")
        yield cluster


@pytest.fixture
def cluster(tmp_path):
    """A scheduler with no workers yet."""
    with Cluster(tmp_path / "cluster") as cluster:
        yield cluster
