"""Text-line recogniser served on crops that are bucketed by width."""

from __future__ import annotations

import string
from dataclasses import dataclass
from typing import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn


@dataclass
class OcrConfig:
    alphabet: str = string.digits + "-/."
    height: int = 16
    channels: tuple[int, ...] = (8, 12)
    pixels_per_frame: int = 5
    max_frames: int = 32
    heads: int = 2
    dim: int = 16
    buckets: tuple[int, ...] = (48, 48, 72, 96)


def conv_block(cin: int, cout: int, stride: tuple[int, int]) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(cin, cout, 3, stride=stride, padding=1, bias=False),
        nn.BatchNorm2d(cout),
        nn.Hardswish(),
    )


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down = nn.Linear(channels, channels // 4)
        self.up = nn.Linear(channels // 4, channels)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.up(F.relu(self.down(x.mean((2, 3))))).sigmoid()
        return x * gate[:, :, None, None]


class Recogniser(nn.Module):
    def __init__(self, cfg: OcrConfig) -> None:
        super().__init__()
        first, second = cfg.channels
        self.backbone = nn.Sequential(
            conv_block(1, first, (2, 2)),
            conv_block(first, second, (2, 1)),
            SqueezeExcite(second),
        )
        self.project = nn.Linear(2 * second, cfg.dim)
        self.position = nn.Parameter(0.02 * torch.randn(cfg.max_frames, cfg.dim))
        self.qkv = nn.Linear(cfg.dim, 3 * cfg.dim)
        self.norm = nn.LayerNorm(cfg.dim)
        self.classify = nn.Linear(cfg.dim, len(cfg.alphabet) + 1)
        self.heads = cfg.heads
        self.pixels_per_frame = cfg.pixels_per_frame

    def attend(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

    def forward(self, crops: Tensor) -> Tensor:
        frames = crops.shape[-1] // self.pixels_per_frame
        maps = self.backbone(crops.float() / 127.5 - 1.0)
        maps = F.adaptive_avg_pool2d(maps, (2, frames))
        x = self.project(maps.flatten(1, 2).transpose(1, 2)) + self.position[:frames]
        x = self.norm(x + self.attend(x))
        return self.classify(x).log_softmax(-1)


def greedy_decode(log_probs: Tensor, alphabet: str) -> list[str]:
    lines = []
    for path in log_probs.argmax(-1):
        ids = torch.unique_consecutive(path).tolist()
        lines.append("".join(alphabet[i - 1] for i in ids if i != 0))
    return lines


def requests(cfg: OcrConfig) -> Iterator[Tensor]:
    rng = torch.Generator().manual_seed(5)
    for width in cfg.buckets:
        yield torch.randint(0, 256, (2, 1, cfg.height, width), generator=rng, dtype=torch.uint8)


@torch.no_grad()
def serve(model: nn.Module, cfg: OcrConfig) -> None:
    for crops in requests(cfg):
        log_probs = model(crops)
        confidence = log_probs.amax(-1).mean().exp().item()
        print(tuple(crops.shape), greedy_decode(log_probs, cfg.alphabet), f"{confidence:.3f}")


def main() -> None:
    torch.manual_seed(0)
    cfg = OcrConfig()
    model = Recogniser(cfg).eval()
    serve(model, cfg)
    serve(torch.compile(model), cfg)


if __name__ == "__main__":
    main()
