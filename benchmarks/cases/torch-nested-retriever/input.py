"""Search help articles with nested embeddings, which stay useful when cut short."""

import torch
import torch.nn.functional as F
from torch import nn

CONFIG = {
    "vocabulary": 60,
    "length": 10,
    "articles": 24,
    "width": 32,
    "index_width": 20,
    "nesting": (8, 20, 32),
    "steps": 8,
    "top": 3,
}


def make_articles(config):
    tokens = torch.randint(1, config["vocabulary"], (config["articles"], config["length"]))
    lengths = torch.randint(6, config["length"] + 1, (config["articles"], 1))
    return tokens * (torch.arange(config["length"]) < lengths)


def make_queries(articles):
    keep = torch.rand(articles.shape) < 0.6
    keep[:, 0] = True
    return articles * keep


def resize(matrix, rows, columns):
    """Bring a matrix to the given shape, filling with zeros or cutting as needed."""
    return F.pad(matrix, (0, columns - matrix.shape[1], 0, rows - matrix.shape[0]))


class TextEncoder(nn.Module):
    def __init__(self, vocabulary, width):
        super().__init__()
        self.words = nn.Embedding(vocabulary, width, padding_idx=0)
        self.importance = nn.Linear(width, 1)
        self.mix = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens):
        words = self.words(tokens)
        weights = self.importance(words).masked_fill(tokens[..., None] == 0, -1e4).softmax(1)
        pooled = (weights * words).sum(1)
        return self.norm(pooled + F.gelu(self.mix(pooled)))


def nested_loss(queries, articles, nesting):
    targets = torch.arange(len(queries))
    total = 0
    for width in nesting:
        left, right = F.normalize(queries[:, :width]), F.normalize(articles[:, :width])
        total = total + F.cross_entropy(10 * left @ right.t(), targets)
    return total / len(nesting)


class Searcher(nn.Module):
    def __init__(self, encoder, articles, config):
        super().__init__()
        self.encoder, self.top = encoder, config["top"]
        self.slots, self.width = 8, config["index_width"]
        with torch.no_grad():
            vectors = resize(encoder(articles), len(articles), self.width)
        self.register_buffer("index", F.normalize(vectors))
        self.register_buffer("popularity", 0.05 * torch.rand(len(articles)))

    def forward(self, tokens):
        vectors = resize(self.encoder(tokens), self.slots, self.width)
        scores = vectors @ self.index.t() + self.popularity
        return scores[: len(tokens)].topk(self.top, dim=1).indices


def train(encoder, articles, config):
    optimizer = torch.optim.Adam(encoder.parameters(), lr=1e-2)
    for _ in range(config["steps"]):
        loss = nested_loss(encoder(make_queries(articles)), encoder(articles), config["nesting"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()


def main():
    torch.manual_seed(2)
    articles = make_articles(CONFIG)
    encoder = TextEncoder(CONFIG["vocabulary"], CONFIG["width"])
    print(f"final loss {train(encoder, articles, CONFIG):.3f}")
    searcher = Searcher(encoder, articles, CONFIG).eval()
    search = torch.compile(searcher)
    with torch.no_grad():
        found = torch.cat([search(batch) for batch in make_queries(articles).split(searcher.slots)])
    hits = found == torch.arange(len(articles))[:, None]
    print(f"recall {hits.any(1).float().mean():.2f}, first place {hits[:, 0].float().mean():.2f}")


if __name__ == "__main__":
    main()
