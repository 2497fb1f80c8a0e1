import torch
torch.compile(torch.sin)(torch.ones(2).requires_grad_()).sgn().sum().backward()
