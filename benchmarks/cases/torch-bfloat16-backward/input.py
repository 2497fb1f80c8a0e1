"""One bfloat16 training step of a patch mixer that forecasts time series."""
import torch
import torch.nn as nn
import torch.nn.functional as F

SERIES, PATCH, WIDTH, DEPTH, HORIZON, QUANTILES = 3, 4, 32, 2, 6, (0.1, 0.5, 0.9)


class InstanceScaler(nn.Module):
    def forward(self, history):
        mean = history.mean(1, keepdim=True)
        scale = (history - mean).abs().mean(1, keepdim=True) + 1e-3
        return (history - mean) / scale, mean, scale


class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.decay = nn.Parameter(torch.linspace(-2, 2, WIDTH))
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(2 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        h = self.norm1(x)
        previous = F.pad(h, (0, 0, 1, -1))
        x = x + torch.lerp(h, previous, self.decay.sigmoid())
        gate, value = self.up(self.norm2(x)).chunk(2, dim=-1)
        return x + self.down(F.gelu(gate) * value)


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.scaler = InstanceScaler()
        self.embed = nn.Linear(SERIES * PATCH, WIDTH)
        self.mixers = nn.ModuleList(Mixer() for _ in range(DEPTH))
        self.summary = nn.Linear(2 * WIDTH, WIDTH)
        self.task = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.head = nn.Linear(WIDTH, HORIZON * SERIES * len(QUANTILES), bias=False)

    def forward(self, history):
        scaled, mean, scale = self.scaler(history)
        x = self.embed(scaled.unflatten(1, (-1, PATCH)).flatten(2)) + self.task
        for mixer in self.mixers:
            x = mixer(x)
        state = self.summary(torch.cat([x[:, -1], x.mean(1)], dim=-1))
        state = F.silu(state)
        forecast = self.head(state).view(-1, HORIZON, SERIES, len(QUANTILES))
        return forecast * scale.unsqueeze(-1) + mean.unsqueeze(-1)


def pinball(forecast, future):
    error = future.unsqueeze(-1) - forecast.float()
    levels = torch.tensor(QUANTILES)
    return torch.maximum(levels * error, (levels - 1) * error).mean()


def make_batch(batch, length):
    time = torch.arange(length + HORIZON)[None, :, None]
    waves = torch.sin(time * torch.rand(batch, 1, SERIES)) + 0.1 * torch.randn(batch, length + HORIZON, SERIES)
    return waves[:, :length].bfloat16(), waves[:, length:]


def main():
    torch.manual_seed(0)
    model = Forecaster().bfloat16()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for name, run in (("eager", model), ("compiled", torch.compile(model))):
        history, future = make_batch(12, 40)
        loss = pinball(run(history), future)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(name, loss.item())


if __name__ == "__main__":
    main()
