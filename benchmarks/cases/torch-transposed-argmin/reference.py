import torch


def f(x):
    return (x.T + 1).argmin()


torch.manual_seed(21)
x = torch.randn(12, 7)
torch.testing.assert_close(torch.compile(f)(x), f(x))
