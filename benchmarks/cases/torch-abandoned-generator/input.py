"""Self-distillation of a small patch mixer. Trains in eager mode, not when compiled."""
import copy
import unittest
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn import functional as F

HP = SimpleNamespace(patches=6, dim=8, depth=3, classes=4, tap=1, alpha=0.5, decay=0.95, lr=0.05)


class MixerBlock(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(hp.dim), nn.LayerNorm(hp.dim)
        self.tokens = nn.Linear(hp.patches, hp.patches)
        self.channels = nn.Sequential(nn.Linear(hp.dim, 2 * hp.dim), nn.GELU(), nn.Linear(2 * hp.dim, hp.dim))

    def forward(self, x):
        x = x + self.tokens(self.norm1(x).transpose(1, 2)).transpose(1, 2)
        return x + self.channels(self.norm2(x))


class Mixer(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.stem = nn.Linear(4, hp.dim)
        self.blocks = nn.ModuleList(MixerBlock(hp) for _ in range(hp.depth))
        self.head = nn.Linear(hp.dim, hp.classes)

    def forward(self, patches):
        x, states = self.stem(patches), []
        for block in self.blocks:
            x = block(x)
            states.append(x)
        return self.head(x.mean(1)), states


class Teacher:
    def __init__(self, student, decay):
        self.net = copy.deepcopy(student)
        self.decay = decay

    def states(self, patches):
        with torch.no_grad():
            x = self.net.stem(patches)
            for block in self.net.blocks:
                x = block(x)
                yield F.layer_norm(x, x.shape[-1:])

    def target(self, patches, tap):
        for index, state in enumerate(self.states(patches)):
            if index == tap:
                return state
        raise ValueError(f"no block {tap}")

    @torch.no_grad()
    def follow(self, student):
        for mine, theirs in zip(self.net.parameters(), student.parameters()):
            mine.lerp_(theirs, 1 - self.decay)


def hide_patches(patches, ratio=0.3):
    keep = torch.rand(patches.shape[:2]) > ratio
    return patches * keep.unsqueeze(-1)


class Trainer:
    def __init__(self, hp, wrap):
        self.hp = hp
        self.student = Mixer(hp)
        self.teacher = Teacher(self.student, hp.decay)
        self.optimizer = torch.optim.SGD(self.student.parameters(), lr=hp.lr)
        self.loss_fn = wrap(self.loss)

    def loss(self, clean, masked, labels):
        target = self.teacher.target(clean, self.hp.tap)
        logits, states = self.student(masked)
        match = F.smooth_l1_loss(states[self.hp.tap], target)
        return F.cross_entropy(logits, labels, label_smoothing=0.1) + self.hp.alpha * match

    def step(self, patches, labels):
        loss = self.loss_fn(patches, hide_patches(patches), labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.teacher.follow(self.student)
        return loss.item()


class TrainingTest(unittest.TestCase):
    def check(self, wrap):
        torch.manual_seed(5)
        trainer = Trainer(HP, wrap)
        patches = torch.randn(5, HP.patches, 4)
        labels = torch.randint(HP.classes, (5,))
        losses = [trainer.step(patches, labels) for _ in range(6)]
        self.assertLess(losses[-1], losses[0])

    def test_1_eager(self):
        self.check(lambda fn: fn)

    def test_2_compiled(self):
        self.check(torch.compile(backend="aot_eager"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
