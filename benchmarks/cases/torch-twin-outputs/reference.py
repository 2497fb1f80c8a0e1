import torch

class Junction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        unit = x / 2
        return unit, unit

    @staticmethod
    def backward(ctx, a, b):
        return a - b

torch.compile(lambda x: Junction.apply(x))(torch.ones(1, requires_grad=True))
