import faulthandler

import torch

faulthandler.enable()
x = torch.ones(1)
torch.compile(lambda: torch.func.jvp(lambda a: a.ldexp(x), (x,), (x,)), backend="aot_eager")()
