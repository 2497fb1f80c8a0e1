import torch


def add(feature):
    return feature + 1, f"{feature.shape[0]:03d}"


torch.compile(add, dynamic=True)(torch.randn(2))
