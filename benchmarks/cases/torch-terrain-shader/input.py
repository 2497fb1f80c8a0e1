"""Fit a height field to survey points, then shade it with exact slopes."""

import faulthandler
import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.func import jvp

faulthandler.enable()

OCTAVES, HIDDEN, GRID, SURVEY, STEPS = 4, 24, 12, 128, 15
SUN = {"azimuth": 315.0, "altitude": 40.0}


def survey(count):
    points = 2 * torch.rand(count, 2) - 1
    east, north = points.unbind(1)
    ridge = 0.4 * torch.exp(-6 * (north - 0.3 * east) ** 2)
    gullies = 0.05 * torch.sin(7 * east) * torch.cos(5 * north)
    return points, ridge + gullies + 0.005 * torch.randn(count)


class Octaves(nn.Module):
    """Sines and cosines of the position, each octave at twice the last frequency."""

    def __init__(self, count):
        super().__init__()
        self.register_buffer("octave", torch.arange(count).float().repeat(2))
        self.register_buffer("fade", torch.linspace(1, 0.3, count).repeat(2))
        self.count, self.width = count, 4 * count + 2

    def forward(self, points):
        base = 0.5 * math.pi * points.repeat_interleave(self.count, dim=-1)
        phase = torch.ldexp(base, self.octave)
        return torch.cat([points, self.fade * phase.sin(), self.fade * phase.cos()], dim=-1)


class HeightField(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoding = Octaves(OCTAVES)
        self.first = nn.Linear(self.encoding.width, HIDDEN)
        self.second = nn.Linear(HIDDEN, HIDDEN)
        self.out = nn.Linear(HIDDEN, 1)

    def forward(self, points):
        hidden = torch.tanh(self.first(self.encoding(points)))
        hidden = hidden + torch.tanh(self.second(hidden))
        return self.out(hidden).squeeze(-1)


def fit(field, points, heights):
    optimizer = torch.optim.Adam(field.parameters(), lr=1e-2)
    for _ in range(STEPS):
        loss = F.huber_loss(field(points), heights, delta=0.1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()


def sun_direction(azimuth, altitude):
    azimuth, altitude = math.radians(azimuth), math.radians(altitude)
    flat = math.cos(altitude)
    return torch.tensor([flat * math.sin(azimuth), flat * math.cos(azimuth), math.sin(altitude)])


def shade(field, points, sun):
    slopes = []
    for axis in torch.eye(2):
        height, slope = jvp(field, (points,), (axis.repeat(len(points), 1),))
        slopes.append(slope)
    normal = F.normalize(torch.stack([-slopes[0], -slopes[1], torch.ones_like(height)], dim=-1), dim=-1)
    light = 0.15 + 0.85 * (normal @ sun).clamp(min=0)
    return height, light, torch.rad2deg(torch.acos(normal[:, 2]))


def draw(light, ramp=" .:-=+*#"):
    levels = ((1 - light) * (len(ramp) - 1)).round().long().view(GRID, GRID)
    return "\n".join("".join(ramp[level] for level in row) for row in levels.tolist())


def main():
    torch.manual_seed(14)
    field = HeightField()
    print(f"survey loss {fit(field, *survey(SURVEY)):.5f}")
    field.requires_grad_(False)
    axis = torch.linspace(-1, 1, GRID)
    render = torch.compile(shade, backend="aot_eager")
    height, light, steepness = render(field, torch.cartesian_prod(axis, axis), sun_direction(**SUN))
    print(draw(light))
    print(f"relief {height.max() - height.min():.2f}, steepest slope {steepness.max():.0f} degrees")


if __name__ == "__main__":
    main()
