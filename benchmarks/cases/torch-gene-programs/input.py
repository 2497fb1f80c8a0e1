"""Learn a few gene programs from single-cell counts with a variational autoencoder."""

import torch
import torch.nn.functional as F
from torch import nn

GENES, PROGRAMS, CELLS, BATCH, EPOCHS = 30, 4, 96, 32, 2


class Expression(torch.Tensor):
    """A cells-by-genes matrix of normalised log counts."""

    @classmethod
    def from_counts(cls, counts, depth=1000.0):
        scaled = depth * counts / counts.sum(1, keepdim=True).clamp(min=1)
        return scaled.log1p().as_subclass(cls)

    def detected(self):
        return (self > 0).float().mean().item()


def simulate():
    loadings = torch.rand(PROGRAMS, GENES) ** 4
    usage = torch.softmax(2 * torch.randn(CELLS, PROGRAMS), dim=1)
    library = torch.exp(2.5 + 0.3 * torch.randn(CELLS, 1))
    return torch.poisson(library * usage @ loadings)


def batches(counts):
    for rows in torch.randperm(len(counts)).split(BATCH):
        yield Expression.from_counts(counts[rows]), counts[rows]


class Encoder(nn.Module):
    def __init__(self, hidden=20):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(GENES, hidden), nn.LayerNorm(hidden), nn.ELU())
        self.moments = nn.Linear(hidden, 2 * PROGRAMS)

    def forward(self, expression):
        mean, log_variance = self.moments(self.body(expression)).chunk(2, dim=1)
        return mean, log_variance.clamp(-6, 2)


class ProgramModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = Encoder()
        self.loadings = nn.Parameter(0.1 * torch.randn(PROGRAMS, GENES))
        self.log_dispersion = nn.Parameter(torch.zeros(GENES))

    def likelihood(self, counts, rate):
        theta = self.log_dispersion.exp()
        total = torch.log(theta + rate)
        ways = torch.lgamma(counts + theta) - torch.lgamma(theta) - torch.lgamma(counts + 1)
        return ways + theta * (self.log_dispersion - total) + counts * (torch.log(rate + 1e-8) - total)

    def coherence(self, expression, profiles):
        """Reward programs whose genes are expressed in the same cells."""
        together = expression.T @ expression / len(expression)
        level = expression.mean(0)
        covariance = together - torch.outer(level, level)
        return ((profiles @ covariance) * profiles).sum(1).mean()

    def forward(self, expression, counts, noise):
        mean, log_variance = self.encoder(expression)
        usage = F.softmax(mean + noise * torch.exp(0.5 * log_variance), dim=1)
        profiles = F.softmax(self.loadings, dim=1)
        rate = counts.sum(1, keepdim=True) * usage @ profiles
        return {
            "fit": -self.likelihood(counts, rate).sum(1).mean(),
            "prior": 0.5 * (mean**2 + log_variance.exp() - log_variance - 1).sum(1).mean(),
            "coherence": self.coherence(expression, profiles),
        }


def main():
    torch.manual_seed(11)
    counts = simulate()
    print(f"{Expression.from_counts(counts).detected():.0%} of the entries are detected")
    model = ProgramModel()
    compiled = torch.compile(model, backend="eager")
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for epoch in range(EPOCHS):
        warmup = (epoch + 1) / EPOCHS
        for expression, raw in batches(counts):
            terms = compiled(expression, raw, torch.randn(len(raw), PROGRAMS))
            loss = terms["fit"] + warmup * terms["prior"] - 0.1 * terms["coherence"]
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(epoch, {name: round(value.item(), 3) for name, value in terms.items()})
    print("marker genes:", model.loadings.topk(3, dim=1).indices.tolist())


if __name__ == "__main__":
    main()
