"""Fit an item response model to exams marked by graders of differing severity."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

STUDENTS, QUESTIONS, GRADERS, TOPICS = 48, 32, 5, 3


class Scripts(NamedTuple):
    student: torch.Tensor
    grader: torch.Tensor
    correct: torch.Tensor
    attempted: torch.Tensor


def sit_exam():
    ability = torch.randn(STUDENTS, TOPICS)
    topic = torch.arange(QUESTIONS) % TOPICS
    difficulty = torch.linspace(-1.5, 1.5, QUESTIONS)
    severity = 0.6 * torch.randn(GRADERS)
    grader = torch.randint(GRADERS, (STUDENTS,))
    chance = torch.sigmoid(ability[:, topic] - difficulty - severity[grader, None])
    attempted = torch.rand(STUDENTS, QUESTIONS) > 0.1
    return Scripts(torch.arange(STUDENTS), grader, torch.bernoulli(chance), attempted), severity


class ResponseModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.ability = nn.Parameter(0.1 * torch.randn(STUDENTS, TOPICS))
        self.discrimination = nn.Parameter(torch.zeros(QUESTIONS, TOPICS))
        self.difficulty = nn.Parameter(torch.zeros(QUESTIONS))
        self.guessing = nn.Parameter(torch.full((QUESTIONS,), -3.0))
        self.severity = nn.Parameter(torch.zeros(GRADERS))

    def forward(self, student, grader):
        # Graders are given by answer, or by script where one grader marked all of it.
        if grader.dim() == 1:
            grader = grader[:, None].expand(-1, QUESTIONS)
        skill = self.ability[student] @ F.softplus(self.discrimination).t()
        known = torch.sigmoid(skill - self.difficulty - self.severity[grader])
        floor = torch.sigmoid(self.guessing)
        return floor + (1 - floor) * known

    def prior(self):
        centred = self.severity.mean().square()
        return 0.05 * self.ability.square().mean() + 0.01 * self.difficulty.square().mean() + centred


def objective(model, scripts):
    chance = model(scripts.student, scripts.grader)
    surprise = F.binary_cross_entropy(chance, scripts.correct, reduction="none")
    return (surprise * scripts.attempted).sum() / scripts.attempted.sum() + model.prior()


@torch.no_grad()
def misfits(model, scripts, limit=1.3):
    """Questions whose answers vary more than the model expects."""
    chance = model(scripts.student, scripts.grader)
    observed = ((scripts.correct - chance).square() * scripts.attempted).sum(0)
    expected = (chance * (1 - chance) * scripts.attempted).sum(0)
    return torch.nonzero(observed / expected > limit).flatten().tolist()


def fit(model, scripts, epochs=10, batch=24):
    loss_of = torch.compile(objective)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    history = []
    for _ in range(epochs):
        for rows in torch.randperm(STUDENTS).split(batch):
            loss = loss_of(model, Scripts(*(field[rows] for field in scripts)))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            history.append(loss.item())
    return history


def main():
    torch.manual_seed(5)
    torch.set_num_threads(2)
    scripts, severity = sit_exam()
    model = ResponseModel()
    history = fit(model, scripts)
    print(f"loss {history[0]:.3f} -> {history[-1]:.3f}")
    agreement = torch.corrcoef(torch.stack([severity, model.severity.detach()]))[0, 1]
    print(f"severity recovered with correlation {agreement:.2f}")
    print("questions to review:", misfits(model, scripts))


if __name__ == "__main__":
    main()
