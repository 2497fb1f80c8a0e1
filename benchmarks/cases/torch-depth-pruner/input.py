"""Find the block of a residual classifier that can be left out at the least cost."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class Config:
    features: int = 12
    width: int = 24
    depth: int = 5
    classes: int = 4
    batch: int = 32
    steps: int = 12
    temperature: float = 2.0
    backend: str = "aot_eager"


class Blobs:
    def __init__(self, config):
        self.centres = 2 * torch.randn(config.classes, config.features)
        self.mixing = torch.linalg.qr(torch.randn(config.features, config.features)).Q

    def sample(self, count):
        labels = torch.randint(len(self.centres), (count,))
        points = self.centres[labels] + torch.randn(count, self.centres.shape[1])
        return torch.tanh(points @ self.mixing), labels


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.RMSNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(2 * width, width)
        self.gain = nn.Parameter(torch.full((width,), 0.3))

    def forward(self, x):
        gate, value = self.up(self.norm(x)).chunk(2, dim=-1)
        return x + self.gain * self.down(F.silu(gate) * value)


class Classifier(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.stem = nn.Linear(config.features, config.width)
        self.blocks = nn.ModuleList(Block(config.width) for _ in range(config.depth))
        self.head = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, config.classes))

    def route(self, without):
        blocks = list(self.blocks)
        if without is not None:
            blocks.pop(without)
        return blocks

    def forward(self, x, without=None):
        x = self.stem(x)
        for block in self.route(without):
            x = block(x)
        return self.head(x)


def fit(model, data, config):
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    for step in range(config.steps):
        points, labels = data.sample(config.batch)
        loss = F.cross_entropy(model(points), labels, label_smoothing=0.1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 4 == 0:
            print(f"step {step}: loss {loss.item():.3f}")


def divergence(student, teacher, temperature):
    student, teacher = (F.log_softmax(x / temperature, dim=-1) for x in (student, teacher))
    return temperature**2 * F.kl_div(student, teacher, log_target=True, reduction="batchmean")


@torch.no_grad()
def ablate(model, data, config):
    compiled = torch.compile(model.eval(), backend=config.backend)
    points, labels = data.sample(4 * config.batch)
    teacher = compiled(points)
    report = []
    for index in range(config.depth):
        logits = compiled(points, without=index)
        report.append({
            "block": index,
            "shift": divergence(logits, teacher, config.temperature).item(),
            "accuracy": (logits.argmax(-1) == labels).float().mean().item(),
        })
    return sorted(report, key=lambda row: row["shift"])


def main():
    torch.manual_seed(3)
    config = Config()
    data, model = Blobs(config), Classifier(config)
    fit(model, data, config)
    report = ablate(model, data, config)
    for row in report:
        print("without block {block}: shift {shift:.4f}, accuracy {accuracy:.2f}".format(**row))
    del model.blocks[report[0]["block"]]
    print(sum(p.numel() for p in model.parameters()), "parameters remain")


if __name__ == "__main__":
    main()
