import contextlib
import logging
import sys

import torch
import torch.nn as nn
import torch.nn.functional as F

logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(message)s")
log = logging.getLogger("recsys")

CONFIG = {
    "data": {"users": 20, "items": 30, "history": 5, "batch": 6},
    "model": {"dim": 8, "negatives": 4, "margin": 0.2},
    "train": {"steps": 3, "lr": 0.1, "weight_noise": 0.0, "verbose": True},
}


@contextlib.contextmanager
def perturbed(table, std):
    noise = std * torch.randn_like(table)
    yield table + noise


class UserTower(nn.Module):
    def __init__(self, users, dim):
        super().__init__()
        self.identity = nn.Embedding(users, dim)
        self.gate = nn.Linear(2 * dim, dim)

    def forward(self, user, clicked, mask):
        mask = mask.unsqueeze(-1)
        taste = (clicked * mask).sum(1) / mask.sum(1).clamp(min=1)
        own = self.identity(user)
        gate = torch.sigmoid(self.gate(torch.cat([own, taste], dim=-1)))
        return F.normalize(gate * own + (1 - gate) * taste, dim=-1)


class Recommender(nn.Module):
    def __init__(self, config):
        super().__init__()
        data, model = config["data"], config["model"]
        self.items = nn.Parameter(0.1 * torch.randn(data["items"], model["dim"]))
        self.popularity = nn.Parameter(torch.zeros(data["items"]))
        self.tower = UserTower(data["users"], model["dim"])
        self.margin = model["margin"]
        self.noise = config["train"]["weight_noise"]
        self.verbose = config["train"]["verbose"]

    def catalogue(self):
        table = F.normalize(self.items, dim=-1)
        if self.training and self.noise > 0:
            return perturbed(table, self.noise)
        return contextlib.nullcontext(table)

    def score(self, query, table, ids):
        return (table[ids] * query.unsqueeze(1)).sum(-1) + self.popularity[ids]

    def report(self, positive, negative):
        if self.verbose:
            log.info("  pairs in order: %.2f", (positive > negative).float().mean())

    def forward(self, batch):
        with self.catalogue() as table:
            query = self.tower(batch["user"], table[batch["history"]], batch["history"] > 0)
            positive = self.score(query, table, batch["target"])
            negative = self.score(query, table, batch["negatives"])
            self.report(positive, negative)
            ranking = F.relu(self.margin - positive + negative).mean()
        return ranking + 1e-3 * self.popularity.square().sum()


def batches(config):
    data = config["data"]
    size = data["batch"]
    for _ in range(config["train"]["steps"]):
        yield {
            "user": torch.randint(data["users"], (size,)),
            "history": torch.randint(data["items"], (size, data["history"])),
            "target": torch.randint(1, data["items"], (size, 1)),
            "negatives": torch.randint(1, data["items"], (size, config["model"]["negatives"])),
        }


for mode in ("eager", "compiled"):
    torch.manual_seed(8)
    net = Recommender(CONFIG)
    optim = torch.optim.Adagrad(net.parameters(), lr=CONFIG["train"]["lr"])
    if mode == "compiled":
        net = torch.compile(net, backend="aot_eager")
    for number, batch in enumerate(batches(CONFIG)):
        optim.zero_grad()
        loss = net(batch)
        loss.backward()
        optim.step()
        log.info("%s step %d loss %.4f", mode, number, loss.item())
