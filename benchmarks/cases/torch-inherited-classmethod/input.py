# Normalising flow with a small home-made distribution library.
import math

import torch
import torch.nn as nn

PRIORS = {}


def register(name):
    def add(cls):
        PRIORS[name] = cls
        return cls
    return add


class Prior:
    min_scale = 1e-3

    def __init__(self, loc, raw_scale):
        self.loc = loc
        self.scale = self.positive(raw_scale)

    @classmethod
    def positive(cls, raw):
        return nn.functional.softplus(raw) + cls.min_scale

    @classmethod
    def reduce(cls, values):
        return values.flatten(1).sum(-1)

    def standardise(self, value):
        return (value - self.loc) / self.scale

    def log_prob(self, value):
        raise NotImplementedError


@register("normal")
class Normal(Prior):
    def log_prob(self, value):
        z = self.standardise(value)
        return self.reduce(-0.5 * z * z - self.scale.log() - 0.5 * math.log(2 * math.pi))


@register("logistic")
class Logistic(Prior):
    min_scale = 1e-2

    def log_prob(self, value):
        z = super().standardise(value)
        density = -z - 2 * nn.functional.softplus(-z) - self.scale.log()
        return super().reduce(density)


class Coupling(nn.Module):
    def __init__(self, dim, cond, flip):
        super().__init__()
        self.flip = flip
        self.net = nn.Sequential(nn.Linear(dim // 2 + cond, 16), nn.Tanh(), nn.Linear(16, dim))

    def forward(self, x, context):
        kept, changed = x.chunk(2, dim=-1)
        if self.flip:
            kept, changed = changed, kept
        shift, log_scale = self.net(torch.cat([kept, context], -1)).chunk(2, dim=-1)
        log_scale = log_scale.tanh()
        changed = changed * log_scale.exp() + shift
        halves = (changed, kept) if self.flip else (kept, changed)
        return torch.cat(halves, -1), log_scale.sum(-1)


class ConditionalFlow(nn.Module):
    def __init__(self, dim, classes, depth, prior):
        super().__init__()
        self.prior = prior
        self.embed = nn.Embedding(classes, 5)
        self.layers = nn.ModuleList(Coupling(dim, 5, i % 2 == 1) for i in range(depth))
        self.to_prior = nn.Linear(5, 2 * dim)

    def forward(self, x, label):
        context = self.embed(label)
        log_det = x.new_zeros(len(x))
        for layer in self.layers:
            x, change = layer(x, context)
            log_det = log_det + change
        base = PRIORS[self.prior](*self.to_prior(context).chunk(2, dim=-1))
        return -(base.log_prob(x) + log_det).mean() / (x.shape[1] * math.log(2))


def blobs(n, dim, classes):
    label = torch.randint(classes, (n,))
    centres = torch.linspace(-2, 2, classes)[:, None].expand(-1, dim)
    return centres[label] + 0.3 * torch.randn(n, dim), label


def fit(settings, use_compile):
    torch.manual_seed(0)
    flow = ConditionalFlow(**settings)
    opt = torch.optim.Adam(flow.parameters(), lr=1e-2)
    run = torch.compile(flow) if use_compile else flow
    for it in range(3):
        bits = run(*blobs(12, settings["dim"], settings["classes"]))
        opt.zero_grad()
        bits.backward()
        opt.step()
        print("compile=%s it=%d bits/dim=%.4f" % (use_compile, it, bits.item()))


settings = dict(dim=4, classes=3, depth=3, prior="logistic")
fit(settings, False)
fit(settings, True)
