import torch

class Prior:
    @classmethod
    def reduce(cls):
        pass

class Logistic(Prior):
    def log_prob(self):
        super().reduce()

torch.compile(lambda: Logistic().log_prob() or torch.ones(1))()
