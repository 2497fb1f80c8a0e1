import torch


def f(w):
    x = (w * 2).t()
    x.unsqueeze_(0)
    x[0, 1] = 0
    return x.sum()


w = torch.ones(2, 2, requires_grad=True)
torch.testing.assert_close(
    torch.autograd.grad(torch.compile(f)(w), w), torch.autograd.grad(f(w), w)
)
