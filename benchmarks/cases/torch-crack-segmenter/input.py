"""Segment cracks in synthetic photographs of concrete with a small encoder-decoder."""

import torch
import torch.nn.functional as F
from torch import nn

SIZE, BATCH, WIDTH, CLASSES, STEPS = 16, 4, 8, 2, 4


def photographs(count):
    """Images as a camera delivers them, height by width by colour, and their masks."""
    rows, columns = torch.meshgrid(torch.arange(SIZE), torch.arange(SIZE), indexing="ij")
    slope = torch.randn(count, 1, 1) * 0.5
    offset = SIZE * (0.25 + 0.5 * torch.rand(count, 1, 1))
    masks = (rows - offset - slope * (columns - SIZE / 2)).abs() < 1
    grey = 170 + 20 * torch.randn(count, SIZE, SIZE, 3) - 90 * masks[..., None]
    return grey.clamp(0, 255).to(torch.uint8), masks.long()


def prepare(images):
    return (images.permute(0, 3, 1, 2).float() / 255 - 0.6) / 0.2


def stage(inputs, outputs):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class PixelHead(nn.Module):
    """Classify each pixel by its cosine to one prototype a class."""

    def __init__(self, width, classes):
        super().__init__()
        self.project = nn.Linear(width, width)
        self.prototypes = nn.Parameter(torch.randn(classes, width))
        self.sharpness = nn.Parameter(torch.tensor(5.0))

    def forward(self, features):
        pixels = features.permute(0, 2, 3, 1).view(-1, features.shape[1])
        pixels = F.normalize(self.project(pixels), dim=1)
        return self.sharpness * F.linear(pixels, F.normalize(self.prototypes, dim=1))


class Segmenter(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoders = nn.ModuleList([stage(3, WIDTH), stage(WIDTH, 2 * WIDTH)])
        self.decoders = nn.ModuleList([stage(2 * WIDTH, 2 * WIDTH), stage(2 * WIDTH, WIDTH)])
        self.pool = nn.MaxPool2d(2, return_indices=True)
        self.unpool = nn.MaxUnpool2d(2)
        self.head = PixelHead(WIDTH, CLASSES)

    def forward(self, x):
        switches = []
        for encoder in self.encoders:
            x, where = self.pool(encoder(x))
            switches.append(where)
        for decoder, where in zip(self.decoders, reversed(switches)):
            x = self.unpool(decoder(x), where)
        return self.head(x)


def criterion(logits, labels):
    crack = logits.softmax(1)[:, 1]
    dice = 1 - (2 * (crack * labels).sum() + 1) / (crack.sum() + labels.sum() + 1)
    return F.cross_entropy(logits, labels, weight=torch.tensor([1.0, 4.0])) + dice


def overlap(logits, labels):
    found, present = logits.argmax(1) == 1, labels == 1
    return ((found & present).sum() / (found | present).sum().clamp(min=1)).item()


def main():
    torch.manual_seed(21)
    model = Segmenter().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, nesterov=True)
    compiled = torch.compile(model)
    for step in range(STEPS):
        images, masks = photographs(BATCH)
        if step % 2:
            images, masks = images.flip(2), masks.flip(2)
        logits = compiled(prepare(images))
        loss = criterion(logits, masks.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.3f}, IoU {overlap(logits, masks.flatten()):.2f}")


if __name__ == "__main__":
    main()
