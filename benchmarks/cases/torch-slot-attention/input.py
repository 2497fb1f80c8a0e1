"""Object discovery with multi-head slot attention; checks the compiled model."""
import math

import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(5)
DIM, HEADS, SLOTS, SIDE = 32, 4, 6, 16


def coordinate_grid(side):
    axis = torch.linspace(0, 1, side)
    grid = torch.stack(torch.meshgrid(axis, axis, indexing="ij"), -1)
    return torch.cat([grid, 1 - grid], -1).flatten(0, 1)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.patch = nn.Conv2d(3, DIM, 4, stride=4)
        self.position = nn.Linear(4, DIM)
        self.norm = nn.LayerNorm(DIM)
        self.register_buffer("grid", coordinate_grid(SIDE // 4))

    def forward(self, images):
        tokens = F.relu(self.patch(images)).flatten(2).transpose(1, 2)
        return self.norm(tokens + self.position(self.grid))


class SlotLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.to_q = nn.Linear(DIM, DIM, bias=False)
        self.to_k = nn.Linear(DIM, DIM, bias=False)
        self.to_v = nn.Linear(DIM, DIM, bias=False)
        self.merge = nn.Linear(DIM, DIM)
        self.mlp = nn.Sequential(nn.Linear(DIM, 2 * DIM), nn.ReLU(), nn.Linear(2 * DIM, DIM))

    @staticmethod
    def split_heads(x):
        batch, length, _ = x.shape
        return x.view(batch, length, HEADS, DIM // HEADS).transpose(1, 2)

    def forward(self, slots, tokens):
        q = self.split_heads(self.to_q(slots))
        k = self.split_heads(self.to_k(tokens))
        v = self.split_heads(self.to_v(tokens))
        scores = torch.matmul(q, k.transpose(-2, -1)) / math.sqrt(DIM // HEADS)
        updates = torch.matmul(scores.softmax(dim=-2), v)
        slots = slots + self.merge(updates.transpose(1, 2).flatten(2))
        return slots + self.mlp(slots)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.pixels = nn.Linear(DIM, 4 * SIDE * SIDE)

    def forward(self, slots):
        layers = self.pixels(slots).unflatten(-1, (4, SIDE, SIDE))
        colour, alpha = layers.split([3, 1], dim=2)
        return (colour * alpha.softmax(dim=1)).sum(1)


class SlotAutoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = Encoder()
        self.slots = nn.Parameter(torch.randn(1, SLOTS, DIM))
        self.layer = SlotLayer()
        self.decoder = Decoder()

    def forward(self, images):
        tokens = self.encoder(images)
        slots = self.slots.repeat(images.shape[0], 1, 1)
        return self.decoder(self.layer(slots, tokens))


def draw_scenes(count):
    images = torch.zeros(count, 3, SIDE, SIDE)
    for image in images:
        for _ in range(3):
            top, left = torch.randint(SIDE - 5, (2,)).tolist()
            image[:, top : top + 5, left : left + 5] = torch.rand(3, 1, 1)
    return images


def main():
    model = SlotAutoencoder()
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    for step in range(3):
        scenes = draw_scenes(4)
        loss = F.mse_loss(model(scenes), scenes)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: {loss.item():.4f}")
    model.eval()
    scenes = draw_scenes(2)
    with torch.no_grad():
        expected = model(scenes)
        actual = torch.compile(model)(scenes)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    main()
