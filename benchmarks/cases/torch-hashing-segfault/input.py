"""Trains a convolutional encoder whose sign bits are a hash code, on pairs of similar images."""
import torch
import torch.nn as nn
import torch.nn.functional as F

BITS, CHANNELS, CLASSES, BATCH = 24, (8, 16), 5, 6


class SqueezeExcite(nn.Module):
    def __init__(self, channels, reduction=4):
        super().__init__()
        self.squeeze = nn.Linear(channels, channels // reduction)
        self.excite = nn.Linear(channels // reduction, channels)

    def forward(self, x):
        weights = self.excite(F.relu(self.squeeze(x.mean((2, 3))))).sigmoid()
        return x * weights[:, :, None, None]


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        self.norm1 = nn.GroupNorm(4, outputs)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.norm2 = nn.GroupNorm(4, outputs)
        self.gate = SqueezeExcite(outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride=2)

    def forward(self, x):
        y = F.silu(self.norm1(self.first(x)))
        return F.silu(self.gate(self.norm2(self.second(y))) + self.shortcut(x))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        widths = (3, *CHANNELS)
        self.stages = nn.Sequential(*(Residual(a, b) for a, b in zip(widths, widths[1:])))
        self.project = nn.Linear(widths[-1], BITS)
        self.classify = nn.Linear(widths[-1], CLASSES)

    def forward(self, images):
        features = self.stages((images - 0.5) / 0.25)
        pooled = features.flatten(2).clamp(min=1e-6).pow(3).mean(-1).pow(1 / 3)
        return torch.tanh(self.project(pooled)), self.classify(pooled)


def pair_loss(codes, labels, margin=0.5):
    similar = (labels[:, None] == labels[None, :]).float()
    distance = (BITS - codes @ codes.T) / (2 * BITS)
    return (similar * distance + (1 - similar) * F.relu(margin - distance)).mean()


def train_step(encoder, optimizer, images, labels):
    optimizer.zero_grad()
    activations, logits = encoder(images)
    codes = activations.sgn()
    loss = F.cross_entropy(logits, labels) + 0.3 * pair_loss(codes, labels)
    loss.backward()
    optimizer.step()
    return loss.item()


def main():
    torch.manual_seed(0)
    encoder = Encoder()
    optimizer = torch.optim.SGD(encoder.parameters(), lr=0.05, momentum=0.9)
    images, labels = torch.rand(BATCH, 3, 16, 16), torch.randint(CLASSES, (BATCH,))
    print("eager", train_step(encoder, optimizer, images, labels))
    compiled = torch.compile(encoder)
    for step in range(2):
        print("compiled", step, train_step(compiled, optimizer, images, labels))


if __name__ == "__main__":
    main()
