"""Annealed Langevin refinement of latent codes: compiled against eager."""
import functools
import math
from dataclasses import dataclass

import torch
import torch.nn as nn
import torch.nn.functional as F


@dataclass
class Config:
    latent: int = 12
    hidden: int = 32
    levels: int = 3
    inner_steps: int = 2
    sigma_max: float = 1.0
    sigma_min: float = 0.1
    base_step: float = 0.02
    eval_temperature: float = 0.1


def noise_levels(cfg):
    ratio = (cfg.sigma_min / cfg.sigma_max) ** (1 / (cfg.levels - 1))
    return [cfg.sigma_max * ratio**i for i in range(cfg.levels)]


def langevin_step(z, score, noise, step=0.01, temperature=1.0):
    return z + step * score + math.sqrt(2 * step * temperature) * noise


def project(z, radius):
    norm = z.norm(dim=-1, keepdim=True).clamp_min(1e-6)
    return z * (radius / norm).clamp(max=1.0)


class ScoreNet(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.level = nn.Embedding(cfg.levels, 2 * cfg.hidden)
        self.inp = nn.Linear(cfg.latent, cfg.hidden)
        self.norm = nn.LayerNorm(cfg.hidden)
        self.out = nn.Linear(cfg.hidden, cfg.latent)

    def forward(self, z, index):
        scale, shift = self.level.weight[index].chunk(2)
        h = self.norm(self.inp(z)) * (1 + scale) + shift
        return self.out(F.gelu(h))


class Sampler(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        self.net = ScoreNet(cfg)
        self.sigmas = noise_levels(cfg)
        self.decoder = nn.Sequential(
            nn.Linear(cfg.latent, cfg.hidden), nn.Tanh(), nn.Linear(cfg.hidden, 20)
        )

    def forward(self, z, noise):
        cfg = self.cfg
        update = functools.partial(langevin_step, step=cfg.base_step, temperature=0.5)
        clip = functools.partial(project, radius=math.sqrt(cfg.latent))
        if not self.training:
            update.keywords["temperature"] = cfg.eval_temperature
        drift = []
        for index, sigma in enumerate(self.sigmas):
            start = z
            for inner in range(cfg.inner_steps):
                score = self.net(z, index) / sigma
                z = clip(update(z, score, noise[index, inner]))
            drift.append((z - start).norm(dim=-1).mean())
        return {"samples": self.decoder(z), "drift": torch.stack(drift)}


def pretrain(sampler, data, steps=6):
    optimizer = torch.optim.Adam(sampler.net.parameters(), lr=1e-2)
    for step in range(steps):
        index = step % len(sampler.sigmas)
        eps = torch.randn_like(data)
        predicted = sampler.net(data + sampler.sigmas[index] * eps, index)
        loss = F.mse_loss(predicted, -eps)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()


def main():
    torch.manual_seed(3)
    cfg = Config()
    sampler = Sampler(cfg)
    print("denoising loss", pretrain(sampler, torch.randn(64, cfg.latent)))
    sampler.eval()
    z = torch.randn(8, cfg.latent)
    noise = torch.randn(cfg.levels, cfg.inner_steps, *z.shape)
    with torch.no_grad():
        expected = sampler(z, noise)
        actual = torch.compile(sampler, backend="eager")(z, noise)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    main()
