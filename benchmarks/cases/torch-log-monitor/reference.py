import torch
from torch.nn.attention.flex_attention import flex_attention


def f(q, k, v):
    return flex_attention(q, k, v[:, :, 1:])


x = [torch.randn(1, 1, n, 4) for n in (1, 1, 2)]
torch.testing.assert_close(torch.compile(f)(*x), f(*x))
