# Post-training study: how much accuracy does a surrogate for a damped oscillator
# lose when its activations are stored in small floating-point formats?
import argparse
import math
from dataclasses import dataclass

import torch
import torch.nn as nn

parser = argparse.ArgumentParser()
parser.add_argument("--hidden", type=int, default=32)
parser.add_argument("--points", type=int, default=48)
parser.add_argument("--fit-steps", type=int, default=20)
parser.add_argument("--seed", type=int, default=3)
args = parser.parse_args()

torch.manual_seed(args.seed)
torch.set_default_dtype(torch.float64)


@dataclass(frozen=True)
class Format:
    name: str
    exponent_bits: int
    mantissa_bits: int

    @property
    def emax(self):
        return 2 ** (self.exponent_bits - 1)

    @property
    def largest(self):
        return (2 - 2.0**-self.mantissa_bits) * 2.0 ** (self.emax - 1)


FORMATS = [Format("e4m3", 4, 3), Format("e5m2", 5, 2)]


def round_to_format(x, fmt):
    x = x.clamp(-fmt.largest, fmt.largest)
    _, exponent = torch.frexp(x)
    exponent = exponent.clamp(min=3 - fmt.emax)
    step = torch.exp2((exponent - fmt.mantissa_bits - 1).to(x.dtype))
    return torch.round(x / step) * step


def oscillator(t, damping=0.3, omega=4.0):
    return torch.exp(-damping * t) * torch.cos(math.sqrt(omega**2 - damping**2) * t)


class FourierFeatures(nn.Module):
    def __init__(self, count):
        super().__init__()
        self.register_buffer("freq", torch.linspace(0.5, 6.0, count))

    def forward(self, t):
        phase = t * self.freq
        return torch.cat([phase.sin(), phase.cos()], dim=-1)


class Surrogate(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.features = FourierFeatures(8)
        self.layers = nn.ModuleList([nn.Linear(16, hidden), nn.Linear(hidden, hidden)])
        self.out = nn.Linear(hidden, 1)
        self.storage = None

    def forward(self, t):
        h = self.features(t)
        for layer in self.layers:
            h = torch.tanh(layer(h))
            if self.storage is not None:
                scale = h.abs().amax(dim=-1, keepdim=True).clamp(min=1e-12)
                h = round_to_format(h / scale, self.storage) * scale
        return self.out(h)


def snr_db(prediction, target):
    noise = (prediction - target).square().mean()
    return 10 * torch.log10(target.square().mean() / noise)


model = Surrogate(args.hidden)
t_train = torch.rand(args.points, 1) * 3
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
for _ in range(args.fit_steps):
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(t_train), oscillator(t_train))
    loss.backward()
    optimizer.step()
print(f"fit loss {loss.item():.4f}")

model.eval()
t_test = torch.linspace(0, 3, args.points).unsqueeze(1)
with torch.no_grad():
    full = model(t_test)
    for label, run in [("eager", model), ("compiled", torch.compile(model))]:
        for fmt in FORMATS:
            model.storage = fmt
            print(f"{label:9}{fmt.name}: {snr_db(run(t_test), full).item():.1f} dB")
