import torch

torch.set_num_threads(2)
x = torch.ones(32)
torch.compile(lambda i: x.index_put((i,), x, True))(torch.tensor([0]).expand(32))
