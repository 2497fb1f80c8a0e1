import torch


def forward(q):
    scores = q @ q.transpose(-2, -1) / 2.0
    return scores.softmax(dim=-2) @ q


q = torch.randn(2, 4, 6, 8)
torch.testing.assert_close(torch.compile(forward)(q), forward(q))
