# Device side of a set-associative embedding cache: lookup, gradient accumulation, flush.
import json
import os

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

ARCH = os.environ.get("CACHE_ARCH", "gfx942")
SETTINGS = json.loads('{"dim": 128, "ways": 8, "rows": 4, "optimizer": "adagrad", "decay": true}')
KERNELS = []


def export(spec, **constants):
    """Registers a kernel with the types of its run-time arguments, in order."""
    def wrap(fn):
        KERNELS.append((fn, spec.split(), constants))
        return fn
    return wrap


@triton.jit
def _mix(key):
    h = key.to(tl.uint32)
    h = (h ^ (h >> 16)) * 0x45D9F3B
    h = (h ^ (h >> 16)) * 0x45D9F3B
    return ((h ^ (h >> 16)) & 0x7FFFFFFF).to(tl.int32)


@export("*i64 *i64 *i32 *i32 i32 i32 i32", WAYS=SETTINGS["ways"], BLOCK=64)
@triton.jit
def lookup(keys, tags, stamps, slots, n_keys, n_sets, clock, WAYS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = i < n_keys
    key = tl.load(keys + i, mask=ok, other=-1)
    line = (_mix(key) % n_sets)[:, None] * WAYS + tl.arange(0, WAYS)[None, :]
    tag = tl.load(tags + line, mask=ok[:, None], other=-2)
    slot = tl.max(tl.where(tag == key[:, None], line, -1), axis=1)
    tl.store(slots + i, slot, mask=ok)
    tl.store(stamps + slot, clock, mask=ok & (slot >= 0))


@export("*fp16 *i32 *i32 *fp32 i32", DIM=SETTINGS["dim"], MEAN=True)
@triton.jit
def accumulate(grad_out, offsets, slots, pending, stride, DIM: tl.constexpr, MEAN: tl.constexpr):
    bag = tl.program_id(0)
    d = tl.arange(0, DIM)
    lo = tl.load(offsets + bag)
    hi = tl.load(offsets + bag + 1)
    g = tl.load(grad_out + bag * stride + d).to(tl.float32)
    if MEAN:
        g = g / tl.maximum(hi - lo, 1)
    for j in range(lo, hi):
        slot = tl.load(slots + j)
        if slot >= 0:
            tl.atomic_add(pending + slot * DIM + d, g, sem="relaxed")


@export("*fp16 *fp32 *fp32 i32 fp32 fp32 fp32", DIM=SETTINGS["dim"], ROWS=SETTINGS["rows"],
        RULE=SETTINGS["optimizer"], DECAY=SETTINGS["decay"])
@triton.jit
def flush(weights, pending, moment, n_slots, lr, eps, decay,
          DIM: tl.constexpr, ROWS: tl.constexpr, RULE: tl.constexpr, DECAY: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    cell = row[:, None] * DIM + tl.arange(0, DIM)[None, :]
    ok = row < n_slots
    w = tl.load(weights + cell, mask=ok[:, None], other=0.0).to(tl.float32)
    g = tl.atomic_xchg(pending + cell, tl.zeros_like(w), mask=ok[:, None])
    if DECAY:
        g += decay * w
    if RULE == "adagrad":
        m = tl.load(moment + row, mask=ok, other=0.0) + tl.sum(g * g, axis=1) / DIM
        tl.store(moment + row, m, mask=ok)
        g = g / (tl.sqrt(m) + eps)[:, None]
    elif RULE == "sign":
        g = tl.where(g > 0, 1.0, tl.where(g < 0, -1.0, 0.0))
    tl.store(weights + cell, (w - lr * g).to(tl.float16), mask=ok[:, None])


def pointer_hints(types):
    # Every table comes from one allocator: 16-byte aligned and smaller than 2 GiB.
    hints = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    return {(position,): hints for position, kind in enumerate(types) if kind.startswith("*")}


target = GPUTarget("hip", ARCH, 64 if ARCH.startswith("gfx9") else 32)
manifest = {}
for fn, types, constants in KERNELS:
    signature = dict(zip(fn.arg_names, types + ["constexpr"] * len(constants)))
    compiled = triton.compile(ASTSource(fn, signature, constants, pointer_hints(types)), target=target)
    manifest[compiled.name] = {"lds": compiled.metadata.shared, "size": len(compiled.asm["hsaco"])}
print(json.dumps(manifest, indent=2))
