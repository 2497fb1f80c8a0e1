import enum
import torch


class Task(enum.IntEnum):
    POS = 0


torch.compile(lambda: [0][Task.POS])()
