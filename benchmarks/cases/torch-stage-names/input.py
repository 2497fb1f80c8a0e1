"""Feature-pyramid segmenter that reports activation statistics per level."""
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(11)
NUM_CLASSES = 5


class ConvUnit(nn.Sequential):
    def __init__(self, cin, cout, stride=1):
        super().__init__(
            nn.Conv2d(cin, cout, 3, stride, 1, bias=False),
            nn.GroupNorm(4, cout),
            nn.SiLU(),
        )


class Backbone(nn.Module):
    def __init__(self, widths):
        super().__init__()
        self.stem = ConvUnit(3, widths[0])
        self.stages = nn.ModuleList(
            ConvUnit(a, b, stride=2) for a, b in zip(widths, widths[1:])
        )

    def forward(self, images):
        x = self.stem(images)
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features


class Recorder:
    def __init__(self, prefix):
        self.prefix = prefix
        self.values = {}

    def add(self, level, feature):
        channels, height = feature.shape[1:3]
        name = f"{self.prefix}/p{level}_c{channels}_h{height:03d}"
        self.values[name] = feature.detach().square().mean().sqrt()


class Segmenter(nn.Module):
    def __init__(self, widths=(8, 16, 24), hidden=16):
        super().__init__()
        self.backbone = Backbone(widths)
        self.lateral = nn.ModuleList(nn.Conv2d(w, hidden, 1) for w in widths[1:])
        self.head = nn.Conv2d(hidden, NUM_CLASSES, 1)

    def forward(self, images):
        recorder = Recorder("rms")
        features = self.backbone(images)
        merged = None
        for level in reversed(range(len(features))):
            x = self.lateral[level](features[level])
            if merged is not None:
                x = x + F.interpolate(merged, size=x.shape[-2:])
            recorder.add(level, x)
            merged = x
        logits = F.interpolate(self.head(merged), size=images.shape[-2:])
        return logits, recorder.values


def dice_loss(logits, masks, eps=1.0):
    probs = logits.softmax(1)
    target = F.one_hot(masks, NUM_CLASSES).permute(0, 3, 1, 2).float()
    overlap = (probs * target).sum((2, 3))
    total = (probs + target).sum((2, 3))
    return 1 - ((2 * overlap + eps) / (total + eps)).mean()


def batches(sizes, batch_size=2):
    for size in sizes:
        images = torch.randn(batch_size, 3, size, size)
        masks = torch.randint(NUM_CLASSES, (batch_size, size, size))
        yield images, masks


def train(model, forward, sizes):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step, (images, masks) in enumerate(batches(sizes)):
        logits, stats = forward(images)
        loss = F.cross_entropy(logits, masks) + 0.5 * dice_loss(logits, masks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        summary = " ".join(f"{k}={v.item():.3f}" for k, v in stats.items())
        print(f"step {step:2d} loss {loss.item():.4f} {summary}")


if __name__ == "__main__":
    schedule = [32, 32, 48, 64]
    model = Segmenter()
    print("eager")
    train(model, model, schedule)
    print("compiled")
    train(model, torch.compile(model, backend="aot_eager"), schedule)
