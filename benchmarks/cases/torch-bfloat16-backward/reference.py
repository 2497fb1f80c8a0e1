import torch
torch.compile(lambda x: (x.sum(0), x.sum(0, True)))(torch.ones(8, 8).bfloat16())
