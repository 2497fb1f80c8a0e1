"""Score server events by surprise with a transformer that attends to a recent window."""

import copy

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention.flex_attention import flex_attention

EVENTS, WIDTH, HEADS = 20, 32, 2
CHUNK, WINDOW, CAPACITY, CHUNKS = 16, 32, 64, 2


def event_stream(length):
    habits = torch.softmax(3 * torch.randn(EVENTS, EVENTS), dim=1)
    events = [0]
    for _ in range(length):
        events.append(torch.multinomial(habits[events[-1]], 1).item())
    return torch.tensor([events])


class History(nn.Module):
    """The keys and values of past events, the newest last."""

    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(1, HEADS, CAPACITY, WIDTH // HEADS))
        self.register_buffer("values", torch.zeros(1, HEADS, CAPACITY, WIDTH // HEADS))

    def append(self, keys, values):
        count = keys.shape[2]
        self.keys = torch.cat([self.keys[:, :, count:], keys], dim=2)
        self.values = torch.cat([self.values[:, :, count:], values], dim=2)

    def recent(self, count):
        return self.keys[:, :, -count:], self.values[:, :, -count:]


def recency(score, batch, head, query, key):
    age = query + (WINDOW - CHUNK) - key
    return torch.where(age >= 0, score - 0.05 * (head + 1) * age, -float("inf"))


class Monitor(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(EVENTS, WIDTH)
        self.before = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.history = History()
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.predict = nn.Linear(WIDTH, EVENTS)

    def heads(self, x):
        return [part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in self.project(x).chunk(3, dim=-1)]

    def remember(self, events):
        _, keys, values = self.heads(self.before(self.embed(events)))
        self.history.append(keys, values)

    def forward(self, events):
        x = self.embed(events)
        queries, keys, values = self.heads(self.before(x))
        self.history.append(keys, values)
        mixed = flex_attention(queries.contiguous(), *self.history.recent(WINDOW), score_mod=recency)
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        return self.predict(x + self.feed(x))


def surprises(model, stream):
    scores = []
    for start in range(CAPACITY, CAPACITY + CHUNKS * CHUNK, CHUNK):
        logits = model(stream[:, start : start + CHUNK].clone())
        following = stream[0, start + 1 : start + CHUNK + 1]
        scores.append(F.cross_entropy(logits[0], following, reduction="none"))
    return torch.cat(scores)


def alerts(scores, deviations=1.5):
    centre = scores.median()
    spread = 1.48 * (scores - centre).abs().median()
    return torch.nonzero(scores > centre + deviations * spread).flatten().tolist()


@torch.no_grad()
def main():
    torch.manual_seed(9)
    stream = event_stream(CAPACITY + CHUNKS * CHUNK)
    model = Monitor().eval()
    model.remember(stream[:, :CAPACITY])
    deployed = torch.compile(copy.deepcopy(model))
    expected, actual = surprises(model, stream), surprises(deployed, stream)
    print(f"perplexity {expected.mean().exp():.1f}, alerts at {alerts(expected)}")
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    main()
