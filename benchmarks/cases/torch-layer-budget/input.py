"""Anytime speech-command classifier: accuracy for each compute budget."""
import itertools
from dataclasses import dataclass, field

import torch
from torch import nn


@dataclass(frozen=True)
class Spec:
    mels: int = 10
    frames: int = 16
    width: int = 8
    words: int = 6
    dilations: tuple = (1, 2, 4, 1, 2)


@dataclass
class Tally:
    hits: int = 0
    seen: int = 0
    confidences: list = field(default_factory=list)

    def add(self, probs, truth):
        confidence, guess = probs.max(-1)
        self.hits += int((guess == truth).sum())
        self.seen += len(truth)
        self.confidences.append(float(confidence.mean()))

    def __str__(self):
        mean = sum(self.confidences) / len(self.confidences)
        return f"{self.hits}/{self.seen} right, confidence {mean:.3f}"


class GatedBlock(nn.Module):
    def __init__(self, width, dilation):
        super().__init__()
        self.pad = nn.ConstantPad1d((2 * dilation, 0), 0.0)
        self.conv = nn.Conv1d(width, 2 * width, 3, dilation=dilation)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, x):
        signal, gate = self.conv(self.pad(x)).chunk(2, dim=1)
        skip = self.mix(signal.tanh() * gate.sigmoid())
        return (x + skip) * 0.5**0.5, skip


class Readout(nn.Module):
    def __init__(self, width, words):
        super().__init__()
        self.attend = nn.Conv1d(width, 1, 1)
        self.project = nn.Linear(2 * width, words)

    def forward(self, x):
        weight = self.attend(x).softmax(-1)
        mean = (weight * x).sum(-1)
        spread = (weight * (x - mean[..., None]) ** 2).sum(-1).add(1e-5).sqrt()
        return self.project(torch.cat([mean, spread], dim=1))


class AnytimeNet(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.stem = nn.Conv1d(spec.mels, spec.width, 1)
        self.blocks = nn.ModuleList([GatedBlock(spec.width, d) for d in spec.dilations])
        self.readout = Readout(spec.width, spec.words)

    def schedule(self, budget):
        if budget is None:
            return self.blocks
        if budget not in range(1, len(self.blocks) + 1):
            raise ValueError("the budget is a number of blocks")
        return itertools.islice(self.blocks, budget)

    def forward(self, mel, budget=None):
        x = self.stem((mel + 1e-3).log())
        skips = []
        for block in self.schedule(budget):
            x, skip = block(x)
            skips.append(skip)
        return self.readout(torch.stack(skips).mean(0).relu()).softmax(-1)


def utterances(spec, count, size=4):
    for _ in range(count):
        truth = torch.randint(spec.words, (size,))
        mel = torch.rand(size, spec.mels, spec.frames)
        mel[torch.arange(size), truth] += 2.0
        yield mel, truth


def sweep(title, model, data, budgets):
    print(title)
    for budget in budgets:
        tally = Tally()
        with torch.no_grad():
            for mel, truth in data:
                tally.add(model(mel, budget=budget), truth)
        print(f"  {budget} blocks: {tally}")


if __name__ == "__main__":
    torch.manual_seed(14)
    spec = Spec()
    net = AnytimeNet(spec).eval()
    data = list(utterances(spec, 2))
    sweep("eager", net, data, [2, 3, 5])
    sweep("compiled", torch.compile(net, backend="eager"), data, [2, 3, 5])
