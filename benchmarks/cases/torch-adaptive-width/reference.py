import torch


@torch.compile(dynamic=True)
def f(x):
    return torch.nn.functional.adaptive_avg_pool2d(x, (2, x.shape[-1] // 5))


f(torch.rand(1, 3, 72))
