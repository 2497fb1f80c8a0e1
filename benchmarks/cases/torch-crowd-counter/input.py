"""Check that compiling the training step of a crowd counter leaves its losses unchanged."""

import copy
import unittest

import torch
import torch.nn.functional as F
from torch import nn

SIDE, BATCH, CHANNELS = 16, 4, 6


def scenes(count, most=9):
    """Overhead views of a square and a unit of mass at each person's head."""
    heads = torch.zeros(count, SIDE * SIDE)
    present = (torch.rand(count, most) < 0.6).float()
    heads.scatter_add_(1, torch.randint(SIDE * SIDE, (count, most)), present)
    heads = heads.view(count, 1, SIDE, SIDE)
    images = blur(heads, 1.0) * 6 + 0.05 * torch.randn_like(heads)
    return images, F.avg_pool2d(blur(heads, 1.5), 2, divisor_override=1)[:, 0]


def blur(maps, sigma):
    taps = torch.exp(-0.5 * (torch.arange(-3, 4) / sigma) ** 2)
    kernel = torch.outer(taps, taps) / taps.sum() ** 2
    return F.conv2d(maps, kernel[None, None], padding=3)


class Column(nn.Sequential):
    def __init__(self, dilation):
        super().__init__(
            nn.Conv2d(1, CHANNELS, 3, padding=dilation, dilation=dilation),
            nn.PReLU(CHANNELS),
            nn.MaxPool2d(2),
        )


class Counter(nn.Module):
    def __init__(self, dilations=(1, 2, 3)):
        super().__init__()
        self.columns = nn.ModuleList(Column(d) for d in dilations)
        self.select = nn.Linear(len(dilations) * CHANNELS, len(dilations) * CHANNELS)
        self.fuse = nn.Conv2d(len(dilations) * CHANNELS, 1, 1)

    def forward(self, images):
        features = torch.cat([column(images) for column in self.columns], dim=1)
        gate = torch.sigmoid(self.select(features.mean((2, 3))))
        density = F.softplus(self.fuse(features * gate[:, :, None, None]) - 2)
        density.squeeze_(1)
        return density


def roughness(density):
    down = density.diff(dim=-2).abs().sum()
    across = density.diff(dim=-1).abs().sum()
    return (down + across) / (density.size(0) * density.size(1))


def losses(model, images, target):
    density = model(images)
    counted, actual = density.sum((-2, -1)), target.sum((-2, -1))
    return {
        "pixels": 10 * F.mse_loss(density, target),
        "count": ((counted - actual).abs() / (actual + 1)).mean(),
        "smooth": 0.1 * roughness(density),
    }


def train(model, step, data):
    optimizer = torch.optim.RMSprop(model.parameters(), lr=2e-3)
    history = []
    for images, target in data:
        total = sum(step(model, images, target).values())
        optimizer.zero_grad()
        total.backward()
        nn.utils.clip_grad_value_(model.parameters(), 1.0)
        optimizer.step()
        history.append(total.detach())
    return torch.stack(history)


class CounterTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(4)
        self.model = Counter()
        self.data = [scenes(BATCH) for _ in range(4)]

    def test_density_matches_the_target_grid(self):
        images, target = self.data[0]
        density = self.model(images)
        self.assertEqual(density.shape, target.shape)
        self.assertGreaterEqual(density.min().item(), 0)

    def test_compiled_training_follows_eager(self):
        expected = train(copy.deepcopy(self.model), losses, self.data)
        actual = train(self.model, torch.compile(losses, backend="aot_eager"), self.data)
        torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)


if __name__ == "__main__":
    unittest.main()
