"""Turn lidar sweeps into a bird's-eye map of where a warehouse robot can drive."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn


@dataclass(frozen=True)
class Grid:
    cells: int = 16
    pitch: float = 0.2
    ceiling: float = 1.8

    @property
    def extent(self):
        return self.cells * self.pitch


def sweep(grid, count=300):
    """Returns from the floor and two racks; the sensor reports whole centimetres."""
    position = grid.extent * torch.rand(count, 2)
    rack = ((position[:, 0] - 1.0).abs() < 0.2) | ((position[:, 0] - 2.4).abs() < 0.2)
    height = torch.where(rack, 2 * torch.rand(count), 0.02 * torch.rand(count))
    centimetres = (100 * torch.cat([position, height[:, None]], dim=1)).round()
    intensity = 0.3 + 0.4 * rack + 0.05 * torch.randn(count)
    return torch.cat([centimetres / 100, intensity[:, None]], dim=1)


class Pillars(nn.Module):
    def __init__(self, grid, width):
        super().__init__()
        self.grid, self.width = grid, width
        self.describe = nn.Sequential(nn.Linear(4, width), nn.ReLU())

    def locate(self, position):
        cell = (position // self.grid.pitch).clamp(0, self.grid.cells - 1)
        within = position / self.grid.pitch - cell - 0.5
        cell = cell.long()
        return cell[:, 0] * self.grid.cells + cell[:, 1], within

    def forward(self, points):
        cells = self.grid.cells
        index, within = self.locate(points[:, :2])
        low = (points[:, 2:3] < self.grid.ceiling).float()
        features = self.describe(torch.cat([within, points[:, 2:]], dim=1)) * low
        total = points.new_zeros(cells * cells, self.width).index_add(0, index, features)
        hits = points.new_zeros(cells * cells, 1).index_add(0, index, low)
        canvas = torch.cat([total / hits.clamp(min=1), hits.log1p()], dim=1)
        return canvas.t().reshape(1, -1, cells, cells)


class Mapper(nn.Module):
    def __init__(self, grid, width=7):
        super().__init__()
        self.pillars = Pillars(grid, width)
        self.context = nn.Conv2d(width + 1, 8, 3, padding=1)
        self.blocked = nn.Conv2d(8, 1, 1)

    def forward(self, points):
        return self.blocked(F.leaky_relu(self.context(self.pillars(points)), 0.1))[0, 0]


def floor_plan(grid):
    centres = (torch.arange(grid.cells) + 0.5) * grid.pitch
    rack = ((centres - 1.0).abs() < 0.2) | ((centres - 2.4).abs() < 0.2)
    return rack.float()[:, None].expand(-1, grid.cells)


def calibrate(model, grid, steps=10):
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-2)
    for _ in range(steps):
        loss = F.binary_cross_entropy_with_logits(model(sweep(grid)), floor_plan(grid))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"calibrated to a loss of {loss.item():.3f}")


@torch.no_grad()
def build_map(model, sweeps, memory=0.8):
    odds = 0
    for points in sweeps:
        odds = (memory * odds + model(points)).clamp(-8, 8)
    return torch.sigmoid(odds)


def main():
    torch.manual_seed(6)
    grid = Grid()
    model = Mapper(grid)
    calibrate(model, grid)
    sweeps = [sweep(grid) for _ in range(3)]
    expected = build_map(model.eval(), sweeps)
    print(f"{(expected < 0.3).float().mean():.0%} of the floor is free")
    torch.testing.assert_close(build_map(torch.compile(model), sweeps), expected, rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    main()
