"""Vibration monitor: the compiled model drifts away from the eager one."""
import copy
import math
from collections import deque
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class MonitorConfig:
    sensors: int = 3
    chunk: int = 32
    width: int = 12
    context: int = 3
    faults: int = 4
    temperature: float = 0.7


class Frontend(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.register_buffer("window", torch.hann_window(cfg.chunk))
        self.conv = nn.Conv1d(cfg.sensors, cfg.width, 5, stride=2, padding=2)
        self.norm = nn.GroupNorm(3, cfg.width)

    def forward(self, chunk):
        chunk = chunk - chunk.mean(-1, keepdim=True)
        hidden = F.silu(self.norm(self.conv(chunk * self.window)))
        return hidden.amax(-1) + hidden.mean(-1)


class TemporalPool(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.query = nn.Linear(cfg.width, cfg.width)
        self.value = nn.Linear(cfg.width, cfg.width)
        self.scale = 1 / math.sqrt(cfg.width)

    def forward(self, current, past):
        scores = torch.einsum("bd,btd->bt", self.query(current), past)
        weights = (scores * self.scale).softmax(-1)
        return current + torch.einsum("bt,btd->bd", weights, self.value(past))


class Session:
    """What is remembered about one group of machines between chunks."""

    def __init__(self, cfg, machines):
        self.machines = machines
        self.frames = deque(maxlen=cfg.context)
        self.level = torch.zeros(len(machines))

    def observe(self, frame, energy):
        self.frames.append(frame)
        self.level = 0.9 * self.level + 0.1 * energy

    def stacked(self):
        return torch.stack(list(self.frames), dim=1)


class Monitor(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        self.frontend = Frontend(cfg)
        self.pool = TemporalPool(cfg)
        self.head = nn.Linear(cfg.width + 1, cfg.faults)

    def forward(self, chunk, session):
        frame = self.frontend(chunk)
        session.observe(frame, chunk.square().mean((1, 2)))
        pooled = self.pool(frame, session.stacked())
        features = torch.cat([pooled, session.level[:, None]], dim=1)
        return F.log_softmax(self.head(features) / self.cfg.temperature, dim=-1)


def recording(cfg, machines, chunks):
    time = torch.arange(cfg.chunk * chunks) / cfg.chunk
    pitch = 2 + 6 * torch.rand(machines, cfg.sensors, 1)
    signal = torch.sin(2 * math.pi * pitch * time)
    signal = signal + 0.4 * torch.randn_like(signal)
    return [part.contiguous() for part in signal.split(cfg.chunk, dim=-1)]


@torch.no_grad()
def replay(model, cfg, machines, chunks):
    session = Session(cfg, machines)
    outputs = [model(chunk, session) for chunk in chunks]
    for name, row in zip(machines, outputs[-1]):
        print(f"{name}: fault {row.argmax().item()}")
    return torch.stack(outputs)


def main():
    torch.manual_seed(11)
    cfg = MonitorConfig()
    machines = ["pump", "fan"]
    chunks = recording(cfg, len(machines), 5)
    model = Monitor(cfg).eval()
    compiled = torch.compile(copy.deepcopy(model), backend="aot_eager")
    expected = replay(model, cfg, machines, chunks)
    actual = replay(compiled, cfg, machines, chunks)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)


if __name__ == "__main__":
    main()
