import contextlib
import torch

@torch.compile(backend="aot_eager")
def forward(table):
    with contextlib.nullcontext(table + 1):
        print()

forward(torch.ones(1))
