"""What a program's text and command say about its use of GPUs, before it has run."""

import re

_ANY = re.compile(r"""["']cuda(:\d+)?["']|\.cuda\b|_cuda[_(]|\bnvcc\b|\w<<<|__global__""")
_SEVERAL = re.compile(r"cuda:[1-9]|torchrun|\.distributed\b|device_count|VISIBLE_DEVICES\W{0,3}=|mpirun")


def uses_gpu(text: str) -> bool:
    return _ANY.search(text) is not None


def uses_several_gpus(text: str) -> bool:
    return _SEVERAL.search(text) is not None
