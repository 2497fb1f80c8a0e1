from typing import NamedTuple
import torch

class Transition(NamedTuple):
    obs: torch.Tensor

    def __len__(self):
        return 8

torch.compile(lambda obs: Transition(obs + 1), backend="aot_eager")(torch.ones(8))
