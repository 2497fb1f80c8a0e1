import functools

import torch


def langevin_step(z, step=0.01):
    return z + step


def forward(z):
    update = functools.partial(langevin_step)
    update.keywords["step"] = 1
    return update(z)


z = torch.randn(8)
torch.testing.assert_close(torch.compile(forward)(z), forward(z))
