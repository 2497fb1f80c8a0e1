from collections import deque
import torch

def observe(frames):
    frames.append(torch.ones(1))
    return sum(frames)

torch.testing.assert_close(
    torch.compile(observe, backend="aot_eager")(deque([torch.ones(1)], maxlen=1)),
    observe(deque([torch.ones(1)], maxlen=1)),
)
