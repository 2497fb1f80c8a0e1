import torch

@torch.compile(backend="eager")
def forward(x, budget):
    return x + (budget in range(6))

forward(torch.ones(1), 2)
forward(torch.ones(1), 3)
