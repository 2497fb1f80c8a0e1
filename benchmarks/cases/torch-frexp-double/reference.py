import torch


@torch.compile
def f(x):
    return torch.frexp(x)[1].clamp(min=0)


f(torch.rand(32, dtype=torch.float64))
