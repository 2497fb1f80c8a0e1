"""Sleep staging from one night of EEG features. The compiled model's training
curve drifts away from the eager one, so this trains both side by side."""
import copy
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

STAGES = ["wake", "n1", "n2", "n3", "rem"]


@dataclass
class Hyper:
    epochs_per_night: int = 24
    bands: int = 6
    channels: int = 8
    kernel: int = 3
    dropped_channel: int = 2
    transition_weight: float = 0.1
    lr: float = 0.05
    clip: float = 5.0
    nights: int = 3


def simulate_night(hp):
    jumps = torch.randint(-1, 2, (hp.epochs_per_night,))
    stages = jumps.cumsum(0).remainder(len(STAGES))
    profile = torch.linspace(0.5, 2.0, hp.bands) ** stages[:, None].float()
    power = profile * (1 + 0.3 * torch.rand(hp.epochs_per_night, hp.bands))
    return power, stages


class BandEncoder(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.mix = nn.Linear(hp.bands, hp.channels)
        self.gain = nn.Parameter(torch.ones(hp.channels))

    def forward(self, power):
        level = power.log1p()
        level = (level - level.mean(0)) / (level.std(0) + 1e-5)
        return torch.tanh(self.mix(level)) * self.gain


class TemporalBlock(nn.Module):
    def __init__(self, hp):
        super().__init__()
        c = hp.channels
        self.depthwise = nn.Conv1d(c, c, hp.kernel, padding=hp.kernel // 2, groups=c)
        self.pointwise = nn.Conv1d(c, c, 1)
        self.act = nn.ReLU(inplace=True)

    def forward(self, x):
        out = self.pointwise(self.act(self.depthwise(x)))
        out += x
        return out


class Stager(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.hp = hp
        self.encoder = BandEncoder(hp)
        self.context = TemporalBlock(hp)
        self.head = nn.Conv1d(hp.channels, len(STAGES), 1)

    def forward(self, power):
        x = self.encoder(power).t()
        x.unsqueeze_(0)
        if self.training:
            x[0, self.hp.dropped_channel] = 0
        return self.head(self.context(x))[0].t()


def criterion(logits, stages, hp):
    probs = logits.softmax(-1)
    flicker = (probs[1:] - probs[:-1]).square().sum(-1).mean()
    return F.cross_entropy(logits, stages) + hp.transition_weight * flicker


class Run:
    def __init__(self, model, hp, wrap=lambda m: m):
        self.model, self.hp = model, hp
        self.call = wrap(model)
        self.opt = torch.optim.SGD(model.parameters(), lr=hp.lr)

    def step(self, power, stages):
        self.opt.zero_grad()
        loss = criterion(self.call(power), stages, self.hp)
        loss.backward()
        grads = {name: p.grad.clone() for name, p in self.model.named_parameters()}
        nn.utils.clip_grad_norm_(self.model.parameters(), self.hp.clip)
        self.opt.step()
        return loss.item(), grads


torch.manual_seed(8)
hp = Hyper()
net = Stager(hp)
baseline = Run(copy.deepcopy(net), hp)
candidate = Run(net, hp, torch.compile)
for night in range(hp.nights):
    data = simulate_night(hp)
    want_loss, want = baseline.step(*data)
    got_loss, got = candidate.step(*data)
    print(f"night {night}: eager {want_loss:.5f} compiled {got_loss:.5f}")
    torch.testing.assert_close(got, want, rtol=1e-3, atol=1e-4)
