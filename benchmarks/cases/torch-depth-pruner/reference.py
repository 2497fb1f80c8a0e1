import torch

torch.compile(lambda x, n: [x].pop(n), dynamic=True)(torch.ones(1), 0)
