import torch

torch.compile(lambda: torch.while_loop(lambda i, x: i < 1, lambda i, x: (i + 1, -x), (0, torch.ones(1))))()
