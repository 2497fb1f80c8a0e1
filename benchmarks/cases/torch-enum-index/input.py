"""Multi-task tagger with a shared recurrent-free encoder, trained round-robin."""
import enum
import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn


class Task(enum.IntEnum):
    POS = 0
    CHUNK = 1
    NER = 2


class Batch(NamedTuple):
    task: Task
    tokens: torch.Tensor
    labels: torch.Tensor


@dataclass
class Config:
    vocab: int = 60
    width: int = 16
    depth: int = 2
    pad_id: int = 0
    smoothing: float = 0.05
    labels: dict = field(default_factory=lambda: {"POS": 9, "CHUNK": 5, "NER": 7})
    loss_weights: tuple = (0.5, 0.75, 1.0)
    lr: float = 3e-3
    steps: int = 6


class GatedConv(nn.Module):
    def __init__(self, width, dilation):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.conv = nn.Conv1d(width, 2 * width, 3, padding=dilation, dilation=dilation)

    def forward(self, x, keep):
        h = self.norm(x) * keep.unsqueeze(-1)
        h = F.glu(self.conv(h.transpose(1, 2)), dim=1)
        return x + h.transpose(1, 2)


class Tagger(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        self.embed = nn.Embedding(cfg.vocab, cfg.width, padding_idx=cfg.pad_id)
        self.blocks = nn.ModuleList(GatedConv(cfg.width, 2**i) for i in range(cfg.depth))
        self.heads = nn.ModuleDict({k: nn.Linear(cfg.width, n) for k, n in cfg.labels.items()})

    def forward(self, tokens, task):
        keep = tokens != self.cfg.pad_id
        x = self.embed(tokens)
        for block in self.blocks:
            x = block(x, keep)
        return self.heads[task.name](x), keep


class Objective:
    def __init__(self, model, cfg):
        self.model = model
        self.smoothing = cfg.smoothing
        total = sum(cfg.loss_weights)
        self.weights = [w / total for w in cfg.loss_weights]

    @staticmethod
    def masked_mean(values, keep):
        return (values * keep).sum() / keep.sum().clamp(min=1)

    def __call__(self, batch):
        logits, keep = self.model(batch.tokens, batch.task)
        per_token = F.cross_entropy(
            logits.transpose(1, 2), batch.labels, reduction="none", label_smoothing=self.smoothing
        )
        stats = {
            "nll": self.masked_mean(per_token, keep),
            "acc": self.masked_mean((logits.argmax(-1) == batch.labels).float(), keep),
        }
        loss = stats["nll"] * self.weights[batch.task]
        return loss, {k: v.detach() for k, v in stats.items()}


def batches(cfg, size=4, length=10):
    for task in itertools.cycle(Task):
        tokens = torch.randint(1, cfg.vocab, (size, length))
        lengths = torch.randint(length // 2, length + 1, (size, 1))
        tokens[torch.arange(length) >= lengths] = cfg.pad_id
        yield Batch(task, tokens, tokens % cfg.labels[task.name])


def train(cfg, compiled):
    torch.manual_seed(11)
    model = Tagger(cfg)
    objective = Objective(model, cfg)
    if compiled:
        objective = torch.compile(objective)
    opt = torch.optim.Adam(model.parameters(), lr=cfg.lr)
    history = defaultdict(list)
    for batch in itertools.islice(batches(cfg), cfg.steps):
        loss, stats = objective(batch)
        opt.zero_grad()
        loss.backward()
        opt.step()
        history[batch.task.name].append(round(stats["nll"].item(), 3))
    return dict(history)


if __name__ == "__main__":
    config = Config()
    print("eager", train(config, compiled=False))
    print("compiled", train(config, compiled=True))
