import torch

torch.compile(lambda x: torch.nn.functional.pad(-x, (0, -2, 0, 0)) @ x[:2])(torch.ones(4, 4))
