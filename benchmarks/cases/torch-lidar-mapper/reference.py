import torch

x = torch.ones(1)
torch.testing.assert_close(torch.compile(lambda: x // 0.2)(), x // 0.2)
