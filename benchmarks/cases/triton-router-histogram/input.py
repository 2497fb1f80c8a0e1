"""Routing for a mixture of experts: choose, count, and lay the tokens out by expert. Compiled for MI300."""
import triton
import triton.language as tl

EXPERTS = tl.constexpr(32)
TARGET = triton.backends.compiler.GPUTarget("hip", "gfx942", 64)


@triton.jit
def softmax(x):
    e = tl.exp(x - tl.max(x, 1, keep_dims=True))
    return e / tl.sum(e, 1, keep_dims=True)


@triton.jit
def sigmoid(x):
    return 1 / (1 + tl.exp(-x))


@triton.jit
def pick(scores, experts):
    weight, chosen = tl.max(scores, 1, return_indices=True)
    return weight, chosen.to(tl.int64), tl.where(experts[None, :] == chosen[:, None], -1.0, scores)


@triton.jit
def route(logits_ptr, bias_ptr, weight_ptr, choice_ptr, count_ptr, load_ptr, tokens, seed, jitter,
          GATE: tl.constexpr, TOP: tl.constexpr, ROWS: tl.constexpr, TRAINING: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    live = rows < tokens
    experts = tl.arange(0, EXPERTS)
    at = rows[:, None] * EXPERTS + experts[None, :]
    logits = tl.load(logits_ptr + at, mask=live[:, None], other=0.0).to(tl.float32)
    if TRAINING:
        logits *= 1 + jitter * (2 * tl.rand(seed, at) - 1)
    scores = GATE(logits) + tl.load(bias_ptr + experts)[None, :]
    tl.atomic_add(load_ptr + experts, tl.sum(tl.where(live[:, None], scores, 0.0), 0), sem="relaxed")
    counts = tl.zeros([EXPERTS], tl.int32)
    norm = tl.zeros([ROWS], tl.float32)
    for rank in tl.static_range(TOP):
        weight, chosen, scores = pick(scores, experts)
        norm += weight
        counts += tl.histogram(chosen, EXPERTS, mask=live)
        tl.store(choice_ptr + rows * TOP + rank, chosen, mask=live)
        tl.store(weight_ptr + rows * TOP + rank, weight / norm, mask=live)
    tl.atomic_add(count_ptr + experts, counts, sem="relaxed")


@triton.jit
def starts(count_ptr, start_ptr, PAD: tl.constexpr):
    experts = tl.arange(0, EXPERTS)
    padded = tl.cdiv(tl.load(count_ptr + experts), PAD) * PAD
    tl.store(start_ptr + experts, tl.cumsum(padded, 0) - padded)


def build(kernel, types, **constants):
    names = [name for name in kernel.arg_names if name not in constants]
    signature = dict(zip(names, types.split())) | dict.fromkeys(constants, "constexpr")
    return triton.compile(triton.compiler.ASTSource(kernel, signature, constants), target=TARGET)


def main():
    sizes = {"starts": len(build(starts, "*i32 *i32", PAD=16).asm["hsaco"])}
    for name, gate in {"softmax": softmax, "sigmoid": sigmoid}.items():
        try:
            binary = build(route, "*bf16 *fp32 *fp32 *i64 *i32 *fp32 i32 i32 fp32",
                           GATE=gate, TOP=2, ROWS=64, TRAINING=True)
        finally:
            print("tried", name)
        sizes[name] = len(binary.asm["hsaco"])
    print(sizes)


main()
