import torch

def states():
    with torch.no_grad():
        yield

@torch.compile(backend="aot_eager")
def loss(x):
    next(states())
    return x.sum()

loss(torch.ones(1, requires_grad=True)).backward()
