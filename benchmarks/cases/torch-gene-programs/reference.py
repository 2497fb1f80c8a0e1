import torch


class S(torch.Tensor):
    pass


torch.compile(lambda x: x.T)(S(1, 1))
