"""The tuned training path and the probes, against plain PyTorch and known answers."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from robustreviews._falsifiers.raf import imaging, probes, stick_figures  # noqa: E402
from robustreviews._falsifiers.raf.devices import reproducibly_on  # noqa: E402
from robustreviews._falsifiers.raf.federation import Federation  # noqa: E402
from robustreviews._falsifiers.raf.network import Network, predict  # noqa: E402
from robustreviews._falsifiers.raf.objective import Objective  # noqa: E402
from robustreviews._falsifiers.raf.recipe import Recipe  # noqa: E402
from tests.falsifiers import raf_reference as plain  # noqa: E402

NETWORK = Network(11)
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
VARIANTS = [
    {},
    {"alpha": 0.7},
    {"alpha": 0.7, "label_students": True, "mu": 0.05, "layer_decay": 0.5},
]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NO_GPU)])
def device(request):
    with reproducibly_on(request.param) as found:
        yield found


@pytest.fixture(scope="module")
def figures():
    return stick_figures.split(np.random.default_rng(0), 3, 12, 4)


def recipe(**changes):
    return Recipe(**{"rounds": 5, "steps": 2, "rate": 0.004, **changes})


def random_weights(seed):
    """Away from the start, where the final layer is nearly zero and the norms do nothing."""
    rng = np.random.default_rng(seed)
    noise = torch.from_numpy(rng.normal(0, 0.05, NETWORK.size)).float()
    return NETWORK.initial_weights(rng) + noise


def assert_close(found, expected, tolerance):
    assert (found - expected).norm() <= tolerance * expected.norm()


def test_the_size_of_the_network():
    assert Network(17).size == sum(w.numel() for w in plain.PoseNet(17).parameters()) == 157_345


def test_the_schedule():
    full = recipe(rounds=50, rate=1.0)
    rates = [full.rate_in(number) for number in (1, 2, 3, 40, 41, 48, 49, 50)]
    assert rates == pytest.approx([1 / 3, 2 / 3, 1, 1, 0.1, 0.1, 0.01, 0.01])
    assert full.windows == {"before_decay": range(38, 41), "late": range(46, 51)}
    assert [recipe(alpha=1).levels(side) for side in (64, 48, 32)] == [
        (64, 48, 32),
        (48, 32),
        (32,),
    ]


@given(st.integers(3, 1000))
def test_the_windows_lie_on_either_side_of_the_cut(rounds):
    made = recipe(rounds=rounds)
    before, late = made.windows.values()
    assert 1 <= before[0] <= before[-1] == made.last_at_full_rate < late[0] <= late[-1] == rounds


@pytest.mark.parametrize("sides", [(24,), (96,), (64, 48, 32)])
def test_heatmaps_match_stock_modules(figures, sides):
    weights, images = random_weights(1), torch.from_numpy(figures.test.images)
    copies = [imaging.resize(images, side) for side in sides]
    found = predict(NETWORK.named(weights), copies).heatmaps
    for side, heatmaps in zip(sides, found, strict=True):
        expected = plain.as_module(NETWORK, weights)(plain.resize(images[:, None], side))
        assert_close(heatmaps, expected.flatten(2).mT, 1e-4)


@pytest.mark.parametrize("client", [64, 48, 32])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_layers_gradient_matches_autograd(figures, device, variant, client):
    weights = random_weights(2).to(device)
    images = torch.tensor(figures.test.images, device=device)
    keypoints = torch.tensor(figures.test.keypoints, device=device)
    keypoints[0, 0], keypoints[1, 1] = math.nan, 1.5
    warps = imaging.random_warps(np.random.default_rng(3), len(images)).to(device)
    objective = Objective(NETWORK, recipe(**variant), client, weights, frozen_backbone=False)
    found = plain.as_module(NETWORK, objective.gradient(weights, images, keypoints, warps))

    model = plain.as_module(NETWORK, weights)
    batch = plain.warp(images[:, None], keypoints, warps)
    plain.local_loss(model, recipe(**variant), client, *batch).backward()
    for gradient, weight in zip(found.parameters(), model.parameters(), strict=True):
        assert_close(gradient, weight.grad, 2e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_training_matches_the_plain_loop(figures, device, variant):
    made = recipe(rounds=3, **variant)
    tuned, reference = (
        kind(made, figures.clients, np.random.default_rng(4), device)
        for kind in (Federation, plain.PlainFederation)
    )

    def flat(model):
        return torch.nn.utils.parameters_to_vector([w.contiguous() for w in model.parameters()])

    start = flat(reference.model)
    for _ in range(made.rounds):
        tuned.train_round()
        reference.train_round()
    found = flat(plain.as_module(tuned.network, tuned.weights))
    assert_close(found - start, flat(reference.model) - start, 0.01)


def test_a_frozen_fork_moves_only_its_final_layer_and_leaves_its_parent_alone(figures, device):
    made = recipe(alpha=1.0, steps=1, mu=0.01)
    parent, twin = (
        Federation(made, figures.clients, np.random.default_rng(5), device) for _ in range(2)
    )
    parent.train_round()
    twin.train_round()
    start, fork = parent.weights, parent.with_frozen_backbone()
    for federation in (fork, parent, twin):
        federation.train_round()
    assert torch.equal(parent.weights, twin.weights)
    assert torch.equal(fork.weights[NETWORK.backbone], start[NETWORK.backbone])
    # With one step a round, the fork's final layer saw just what its parent's did.
    assert torch.equal(fork.weights[NETWORK.final], parent.weights[NETWORK.final])
    assert not torch.equal(fork.weights[NETWORK.final], start[NETWORK.final])


@given(st.integers(0, 2**32))
def test_a_warp_moves_keypoints_with_the_image(seed):
    rng = np.random.default_rng(seed)
    keypoints = torch.from_numpy(rng.uniform(0.3, 0.7, (2, 1, 2))).float()
    spots = imaging.target_heatmaps(keypoints, 4 * 96)[0].view(2, 96, 96)
    images, moved = imaging.warp(spots, keypoints, imaging.random_warps(rng, 2))
    assert (imaging.peaks(images.reshape(2, -1, 1)) - moved).abs().max() < 0.003


@given(st.floats(0.2, 0.8), st.floats(0.2, 0.8), st.sampled_from([24, 40, 96]))
def test_a_target_heatmap_gives_its_keypoint_back(x, y, side):
    keypoints = torch.tensor([[[x, y]]])
    assert_close(imaging.peaks(imaging.target_heatmaps(keypoints, side)[0]), keypoints, 1e-4)


def test_pck_counts_labelled_keypoints_and_never_scores_nan():
    truth = torch.tensor([[[0.5, 0.5], [0.5, 0.5], [math.nan, math.nan]]])
    assert imaging.pck(torch.tensor([[[0.55, 0.5], [0.55, 0.55], [0, 0]]]), truth) == 50
    assert math.isnan(imaging.pck(imaging.peaks(torch.full((1, 36, 3), math.inf)), truth))


def test_the_update_ratios(figures):
    before, images = random_weights(6), torch.from_numpy(figures.test.images)
    after = torch.cat([1.01 * before[NETWORK.backbone], 1.04 * before[NETWORK.final]])
    assert probes.relative_updates(NETWORK, before, after)["rho"] == pytest.approx(0.25, rel=1e-4)

    def outputs(backbone, final):
        model = plain.as_module(
            NETWORK, torch.cat([backbone[NETWORK.backbone], final[NETWORK.final]])
        )
        native = plain.resize(images[:, None], 64)
        return torch.cat([model(plain.resize(native, s)).flatten() for s in (64, 48, 32)]).detach()

    moves = [
        (outputs(*w) - outputs(before, before)).norm() for w in ((after, before), (before, after))
    ]
    expected = [float(moves[0] / moves[1])]
    assert probes.output_ratios(NETWORK, [before, after], images) == pytest.approx(
        expected, rel=1e-3
    )


def test_the_probed_loss_is_the_one_that_is_trained(figures):
    weights, images = random_weights(7), torch.from_numpy(figures.test.images)
    a, b = probes.distillation_pairs(probes.final_features(NETWORK, weights, images))
    w = probes.final_layer(NETWORK, weights)
    model, labels = plain.as_module(NETWORK, weights), torch.full((len(images), 11, 2), math.nan)
    loss = plain.local_loss(model, recipe(alpha=1.0), 64, images[:, None], labels)
    loss.backward()
    assert float(((b - a) @ w).square().sum() / 11) == pytest.approx(loss.item(), rel=1e-4)
    gradient = torch.cat([model.final.weight.grad.flatten(1).T, model.final.bias.grad[None]])
    assert_close(2 * a.T @ (a - b) @ w / 11, gradient, 1e-3)


def test_the_surrogates_gaps_in_a_worked_case():
    a, b = torch.eye(2).double(), torch.tensor([[3.0, 1], [1, 4]]).double()
    w = torch.tensor([[1.0], [2]]).double()
    points = probes.neighbours(w, 2 * w, np.random.default_rng(8))
    assert [float((point - w).norm() / w.norm()) for point in points["1%"]] == pytest.approx(
        [0.01] * 8
    )
    gaps = probes.surrogate_gaps(a, b, w, points)
    assert gaps["paper"]["iterate"][0] == pytest.approx(
        {"value": 47 / 65, "gradient": 2, "cosine": -1}
    )
    # The teacher stays at w: at 2w the loss is ‖(5, 9) − (2, 4)‖² = 34, and the surrogate 4 × 18.
    assert gaps["paper"]["previous"][0]["value"] == pytest.approx(38 / 34)
    for name, gap in (("expanded", 0), ("doubled", 1)):
        expected = {"value": gap, "gradient": gap, "cosine": 1}
        assert gaps[name]["10%"] == [pytest.approx(expected)] * 8
