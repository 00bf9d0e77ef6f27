"""The vision experiment as a plain eager PyTorch loop: the tuned path's oracle and baseline.

It uses stock modules, one forward pass per resolution, and `torch.optim.AdamW`. Given the same
generator, it starts from the same weights and sees the same batches as the tuned path.
"""

import copy
import functools
import itertools

import torch
from torch import nn
from torch.nn import functional as F

from robustreviews._falsifiers.raf.federation import WEIGHT_DECAY, draw_round
from robustreviews._falsifiers.raf.layout import sine_cosine_grid
from robustreviews._falsifiers.raf.network import Network
from robustreviews._falsifiers.raf.recipe import BATCH


@functools.cache
def waves(grid, device):
    return sine_cosine_grid(grid, 64).to(device)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1 = nn.LayerNorm(64)
        self.qkv = nn.Linear(64, 192)
        self.local = nn.Conv2d(64, 64, 3, padding=1, groups=64)
        self.project = nn.Linear(64, 64)
        self.norm2 = nn.LayerNorm(64)
        self.expand = nn.Linear(64, 128)
        self.contract = nn.Linear(128, 64)

    def forward(self, x, grid):
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, 4, 16)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        local = self.local(v.mT.reshape(-1, 64, grid, grid)).flatten(2).mT
        x = x + self.project(attended + local)
        return x + self.contract(F.gelu(self.expand(self.norm2(x))))


class PoseNet(nn.Module):
    def __init__(self, keypoints):
        super().__init__()
        self.embed = nn.Conv2d(1, 64, 8, stride=8)
        self.position = nn.Conv2d(64, 64, 3, padding=1, groups=64)
        self.blocks = nn.ModuleList(Block() for _ in range(3))
        self.norm = nn.LayerNorm(64)
        self.deconv = nn.ConvTranspose2d(64, 48, 4, stride=2, padding=1, bias=False)
        self.group_norm = nn.GroupNorm(4, 48)
        self.final = nn.Conv2d(48, keypoints, 1)

    def forward(self, images):
        x = self.embed((images - 0.2) / 0.2)
        grid = x.shape[-1]
        x = (x + self.position(waves(grid, x.device))).flatten(2).mT
        for block in self.blocks:
            x = block(x, grid)
        x = self.norm(x).mT.unflatten(2, (grid, grid))
        return self.final(F.relu(self.group_norm(self.deconv(x))))


def as_module(network, weights):
    """A stock module that holds the tuned path's flat vector."""
    named = {
        f"{name}.{part}": tensor
        for name, layer in network.named(weights).items()
        for part, tensor in layer._asdict().items()
    }
    named["deconv.weight"] = named["deconv.weight"].view(4, 4, 48, 64).permute(3, 2, 0, 1)
    with torch.random.fork_rng(devices=[]):
        model = PoseNet(len(named["final.bias"])).to(weights.device)
    model.load_state_dict({k: named[k].reshape(v.shape) for k, v in model.state_dict().items()})
    return model


def resize(images, side):
    return F.interpolate(images, side, mode="bilinear", antialias=side < images.shape[-1])


def warp(images, keypoints, warps):
    grid = F.affine_grid(warps, images.shape, align_corners=False)
    images = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    moved = (2 * keypoints - 1 - warps[:, None, :, 2]) @ warps[:, :, :2].inverse().mT
    return images, (moved + 1) / 2


def label_loss(heatmaps, keypoints):
    cells = heatmaps.shape[-1]
    labelled = ((keypoints >= 0) & (keypoints <= 1)).all(2)[..., None, None]
    x, y = (cells * keypoints.nan_to_num())[..., None, None].unbind(2)
    centres = torch.arange(cells, device=heatmaps.device) + 0.5
    targets = torch.exp(-((centres - x) ** 2 + (centres[:, None] - y) ** 2) / 2)
    return (labelled * (heatmaps - targets) ** 2).mean()


def local_loss(model, recipe, side, images, keypoints):
    native = resize(images, side)
    outputs = [model(native), *(model(resize(native, s)) for s in recipe.levels(side)[1:])]
    loss = sum(label_loss(h, keypoints) for h in outputs[: None if recipe.label_students else 1])
    for teacher, student in itertools.pairwise(outputs):
        upsampled = resize(student, teacher.shape[-1])
        loss = loss + recipe.alpha * F.mse_loss(upsampled, teacher.detach())
    return loss


def optimiser(model, layer_decay):
    depths = {"embed": 4, "position": 4, "blocks.0": 3, "blocks.1": 2, "blocks.2": 1}
    groups = {}
    for name, weight in model.named_parameters():
        depth = next((d for layer, d in depths.items() if name.startswith(layer)), 0)
        groups.setdefault(layer_decay**depth, []).append(weight)
    groups = [{"params": weights, "factor": factor} for factor, weights in groups.items()]
    return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)


class PlainFederation:
    def __init__(self, recipe, data, rng, device):
        network = Network(data[0].keypoints.shape[1])
        self.model = as_module(network, network.initial_weights(rng).to(device))
        self.recipe, self.rng, self.round = recipe, rng, 0
        self.clients = []
        for side, held in zip(recipe.clients, data, strict=True):
            model = copy.deepcopy(self.model)
            images = torch.from_numpy(held.images)[:, None].to(device)
            keypoints = torch.from_numpy(held.keypoints).to(device)
            self.clients.append(
                (side, images, keypoints, model, optimiser(model, recipe.layer_decay))
            )

    def train_round(self):
        self.round += 1
        states = [self.train_client(*client) for client in self.clients]
        average = {name: torch.stack([s[name] for s in states]).mean(0) for name in states[0]}
        self.model.load_state_dict(average)

    def train_client(self, side, images, keypoints, model, adamw):
        recipe = self.recipe
        model.load_state_dict(self.model.state_dict())
        for group in adamw.param_groups:
            group["lr"] = recipe.rate_in(self.round) * group["factor"]
        chosen, warps = (
            t.to(images.device) for t in draw_round(self.rng, len(images), recipe.steps)
        )
        for batch, maps in zip(chosen.split(BATCH), warps.split(BATCH), strict=True):
            loss = local_loss(model, recipe, side, *warp(images[batch], keypoints[batch], maps))
            if recipe.mu:
                pairs = zip(model.parameters(), self.model.parameters(), strict=True)
                loss = loss + recipe.mu / 2 * sum(((w - g.detach()) ** 2).sum() for w, g in pairs)
            adamw.zero_grad()
            loss.backward()
            adamw.step()
        return model.state_dict()
