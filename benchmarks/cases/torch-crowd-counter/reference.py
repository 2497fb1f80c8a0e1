import torch


def f():
    x = torch.ones(1, 2)
    x.t_()
    return x * x.size(0)


torch.testing.assert_close(torch.compile(f, backend="eager")(), f())
