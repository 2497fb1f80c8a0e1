"""Greedy decoding with grouped-query attention and an 8-bit key/value cache."""
import torch
import torch.nn as nn
import torch.nn.functional as F

VOCAB, DIM, HEADS, KV_HEADS, WINDOW = 50, 32, 4, 2, 12
HEAD_DIM = DIM // HEADS
CACHE_DTYPE = torch.float8_e5m2


def rotate(x, position):
    half = x.shape[-1] // 2
    freq = 10000 ** (-torch.arange(half) / half)
    angle = position[:, None, None, None] * freq
    a, b = x[..., :half], x[..., half:]
    return torch.cat([a * angle.cos() - b * angle.sin(), a * angle.sin() + b * angle.cos()], -1)


class RingCache:
    def __init__(self, batch):
        shape = (batch, KV_HEADS, WINDOW, HEAD_DIM)
        self.keys = torch.zeros(shape).to(CACHE_DTYPE)
        self.values = torch.zeros(shape).to(CACHE_DTYPE)
        self.scale = 0.25

    def update(self, k, v, position):
        slot = torch.arange(WINDOW) == (position % WINDOW)[:, None]
        slot = slot[:, None, :, None]
        self.keys = torch.where(slot, (k / self.scale).to(CACHE_DTYPE), self.keys)
        self.values = torch.where(slot, (v / self.scale).to(CACHE_DTYPE), self.values)
        return self.keys.float() * self.scale, self.values.float() * self.scale


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(DIM, (HEADS + 2 * KV_HEADS) * HEAD_DIM, bias=False)
        self.out = nn.Linear(DIM, DIM, bias=False)

    def forward(self, x, position, cache):
        heads = self.qkv(x).view(x.shape[0], -1, 1, HEAD_DIM)
        q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], dim=1)
        keys, values = cache.update(rotate(k, position), v, position)
        visible = torch.arange(WINDOW) <= position[:, None]
        y = F.scaled_dot_product_attention(
            rotate(q, position), keys, values,
            attn_mask=visible[:, None, None, :], enable_gqa=True,
        )
        return self.out(y.flatten(1))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCAB, DIM)
        self.norm1 = nn.RMSNorm(DIM)
        self.norm2 = nn.RMSNorm(DIM)
        self.attention = Attention()
        self.up = nn.Linear(DIM, 4 * DIM)
        self.down = nn.Linear(2 * DIM, DIM)
        self.head = nn.Linear(DIM, VOCAB, bias=False)

    def forward(self, token, position, cache):
        x = self.embed(token)
        x = x + self.attention(self.norm1(x), position, cache)
        gate, value = self.up(self.norm2(x)).chunk(2, -1)
        x = x + self.down(F.silu(gate) * value)
        return self.head(x)


@torch.no_grad()
def generate(step, prompts, length):
    cache = RingCache(len(prompts))
    sequences = [list(prompt) for prompt in prompts]
    for t in range(length - 1):
        token = torch.tensor([sequence[t] for sequence in sequences])
        logits = step(token, torch.full_like(token, t), cache)
        for sequence, choice in zip(sequences, logits.argmax(-1).tolist()):
            if len(sequence) == t + 1:
                sequence.append(choice)
    return sequences


if __name__ == "__main__":
    torch.manual_seed(21)
    model = Decoder().eval()
    prompts = [[1, 7, 30], [1, 12], [1, 44, 9, 3]]
    print("eager   ", generate(model, prompts, 16))
    print("compiled", generate(torch.compile(model), prompts, 16))
