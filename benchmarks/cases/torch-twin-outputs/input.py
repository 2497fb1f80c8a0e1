import argparse

import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import Function


class RoundSTE(Function):
    @staticmethod
    def forward(ctx, x, levels):
        return torch.round(x * levels) / levels

    @staticmethod
    def backward(ctx, grad):
        return grad, None


class Junction(Function):
    """Unit-length features for the task head and for the domain adversary."""

    @staticmethod
    def forward(ctx, features, strength):
        norm = features.norm(dim=-1, keepdim=True).clamp_min(1e-6)
        unit = features / norm
        ctx.save_for_backward(features, norm)
        ctx.strength = strength
        task_view = domain_view = unit
        return task_view, domain_view

    @staticmethod
    def backward(ctx, task_grad, domain_grad):
        features, norm = ctx.saved_tensors
        unit = features / norm
        grad = task_grad - ctx.strength * domain_grad
        return (grad - unit * (grad * unit).sum(-1, keepdim=True)) / norm, None


class QuantConv(nn.Conv2d):
    def __init__(self, cin, cout, bits):
        super().__init__(cin, cout, 3, padding=1, bias=False)
        self.levels = 2 ** (bits - 1) - 1

    def forward(self, x):
        weight = RoundSTE.apply(self.weight.tanh(), self.levels)
        return F.conv2d(x, weight, None, self.stride, self.padding)


class Adapter(nn.Module):
    def __init__(self, args):
        super().__init__()
        stages, cin = [], 1
        for cout in args.channels:
            stages += [QuantConv(cin, cout, args.bits), nn.BatchNorm2d(cout), nn.ReLU(), nn.AvgPool2d(2)]
            cin = cout
        self.backbone = nn.Sequential(*stages)
        self.classifier = nn.Linear(cin, args.classes)
        self.adversary = nn.Sequential(nn.Linear(cin, 8), nn.ELU(), nn.Linear(8, 1))
        self.strength = args.strength

    def forward(self, images):
        features = self.backbone(images).mean((2, 3))
        for_task, for_domain = Junction.apply(features, self.strength)
        return {"logits": 8 * self.classifier(for_task), "domain": self.adversary(for_domain)[:, 0]}


def make_batch(args):
    labels = torch.randint(args.classes, (args.batch,))
    source = torch.randn(args.batch, 1, 8, 8) + labels.view(-1, 1, 1, 1) / args.classes
    target = 1.5 * torch.randn(args.batch, 1, 8, 8).flip(-1) - 0.5
    domain = torch.cat([torch.zeros(args.batch), torch.ones(args.batch)])
    return torch.cat([source, target]), labels, domain


def objective(out, labels, domain):
    source_logits, target_logits = out["logits"].chunk(2)
    entropy = -(target_logits.softmax(-1) * target_logits.log_softmax(-1)).sum(-1).mean()
    terms = {
        "task": F.cross_entropy(source_logits, labels),
        "domain": F.binary_cross_entropy_with_logits(out["domain"], domain),
        "entropy": 0.1 * entropy,
    }
    return sum(terms.values()), terms


def parse_args():
    parser = argparse.ArgumentParser(description="quantised domain adaptation")
    parser.add_argument("--channels", type=int, nargs="+", default=[4, 8])
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--bits", type=int, default=6)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--strength", type=float, default=0.3)
    parser.add_argument("--warmup", type=int, default=2, help="eager steps before compiling")
    parser.add_argument("--steps", type=int, default=4)
    return parser.parse_args()


def main():
    args = parse_args()
    torch.manual_seed(21)
    model = Adapter(args)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step in range(args.steps):
        if step == args.warmup:
            model.compile()
        images, labels, domain = make_batch(args)
        loss, terms = objective(model(images), labels, domain)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(step, {name: round(value.item(), 3) for name, value in terms.items()})


if __name__ == "__main__":
    main()
