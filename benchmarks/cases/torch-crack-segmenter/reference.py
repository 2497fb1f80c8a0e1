import torch


@torch.compile
def f(x):
    return torch.nn.functional.max_unpool2d(x, x.long(), 1).permute(0, 2, 3, 1).view(-1)


f(torch.zeros(1, 2, 2, 2).permute(0, 3, 1, 2))
