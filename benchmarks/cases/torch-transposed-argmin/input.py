import unittest
from dataclasses import dataclass

import torch
import torch.nn as nn
import torch.nn.functional as F


@dataclass
class TrackerParams:
    detections: int = 12
    tracks: int = 7
    patch: int = 20
    embedding: int = 8
    appearance_weight: float = 0.6
    age_penalty: float = 0.02
    gate: float = 1.5
    frames: int = 3


def to_corners(boxes):
    centre, size = boxes.split(2, dim=-1)
    return centre - size / 2, centre + size / 2


def pairwise_iou(a, b):
    a_lo, a_hi = to_corners(a[:, None])
    b_lo, b_hi = to_corners(b[None])
    overlap = (torch.minimum(a_hi, b_hi) - torch.maximum(a_lo, b_lo)).clamp(min=0).prod(-1)
    union = (a_hi - a_lo).prod(-1) + (b_hi - b_lo).prod(-1) - overlap
    return overlap / union


class ReId(nn.Module):
    def __init__(self, p):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(p.patch, 24), nn.SiLU(), nn.Linear(24, p.embedding))

    def forward(self, patches):
        return F.normalize(self.net(patches), dim=-1)


class Associator(nn.Module):
    """Scores detections against live tracks and proposes the next match."""

    def __init__(self, p):
        super().__init__()
        self.p = p
        self.reid = ReId(p)
        self.register_buffer("gallery", F.normalize(torch.randn(p.tracks, p.embedding), dim=-1))
        self.register_buffer("boxes", torch.rand(p.tracks, 4) * 0.5 + 0.25)
        self.register_buffer("velocity", torch.randn(p.tracks, 2) * 0.02)
        self.register_buffer("age", torch.randint(0, 5, (p.tracks,)).float())

    def predict(self, dt):
        return self.boxes + F.pad(self.velocity * dt, (0, 2))

    def costs(self, patches, boxes, dt):
        appearance = 1 - self.reid(patches) @ self.gallery.T
        motion = 1 - pairwise_iou(boxes, self.predict(dt))
        w = self.p.appearance_weight
        return w * appearance + (1 - w) * motion

    def forward(self, patches, boxes, dt):
        cost = self.costs(patches, boxes, dt)
        per_track = cost.T + self.p.age_penalty * self.age[:, None]
        best = per_track.argmin()
        return {
            "cost": cost,
            "unmatched": (per_track > self.p.gate).all(dim=1).sum(),
            "affinity": torch.softmax(-cost, dim=1),
            "track": best // self.p.detections,
            "detection": best % self.p.detections,
        }


def fake_frame(p):
    patches = torch.randn(p.detections, p.patch)
    boxes = torch.rand(p.detections, 4) * 0.5 + 0.25
    return patches, boxes, torch.tensor(1.0)


class AssociatorTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(21)
        self.params = TrackerParams()
        self.model = Associator(self.params).eval().requires_grad_(False)

    def test_affinity_is_normalised(self):
        out = self.model(*fake_frame(self.params))
        self.assertLess((out["affinity"].sum(1) - 1).abs().max().item(), 1e-5)

    def test_compiled_matches_eager(self):
        compiled = torch.compile(self.model)
        for _ in range(self.params.frames):
            frame = fake_frame(self.params)
            expected = self.model(*frame)
            torch.testing.assert_close(compiled(*frame), expected, rtol=1e-4, atol=1e-4)
            self.model.age += 1
            self.model.age[expected["track"]] = 0


if __name__ == "__main__":
    unittest.main()
