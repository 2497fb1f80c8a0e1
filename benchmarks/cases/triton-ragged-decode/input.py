"""Builds the kernels of a decoding step over a ragged key cache, ahead of time."""
import dataclasses
import logging

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

log = logging.getLogger("decode")


@triton.jit
def merge(best, total, acc, scores, values):
    new_best = tl.maximum(best, tl.max(scores, axis=0))
    decay = tl.exp(best - new_best)
    weights = tl.exp(scores - new_best)
    return new_best, total * decay + tl.sum(weights, axis=0), acc * decay + tl.sum(weights[:, None] * values, axis=0)


@triton.jit
def append_token(Cache, New, Lengths, stride_seq, DIM: tl.constexpr):
    seq = tl.program_id(0)
    dims = tl.arange(0, DIM)
    length = tl.load(Lengths + seq)
    tl.store(Cache + seq * stride_seq + length * DIM + dims, tl.load(New + seq * DIM + dims))
    tl.store(Lengths + seq, length + 1)


@triton.jit
def decode(Q, K, V, Out, Lengths, Slopes, stride_seq, scale, window,
           DIM: tl.constexpr, PAGE: tl.constexpr, ALIBI: tl.constexpr):
    seq = tl.program_id(0)
    head = tl.program_id(1)
    length = tl.load(Lengths + seq)
    first = tl.maximum(length - window, 0) // PAGE * PAGE
    dims = tl.arange(0, DIM)
    q = tl.load(Q + (seq * tl.num_programs(1) + head) * DIM + dims).to(tl.float32) * scale
    keys = tl.make_block_ptr(base=K + seq * stride_seq, shape=(length, DIM), strides=(DIM, 1),
                             offsets=(first, 0), block_shape=(PAGE, DIM), order=(1, 0))
    values = tl.make_block_ptr(base=V + seq * stride_seq, shape=(length, DIM), strides=(DIM, 1),
                               offsets=(first, 0), block_shape=(PAGE, DIM), order=(1, 0))
    best = float("-inf")
    total = 0.0
    acc = tl.zeros([DIM], dtype=tl.float32)
    position = first
    while position < length:
        k = tl.load(keys, boundary_check=(0,), padding_option="zero").to(tl.float32)
        scores = tl.sum(k * q[None, :], axis=1)
        where = position + tl.arange(0, PAGE)
        if ALIBI:
            scores += tl.load(Slopes + head) * (where - length)
        scores = tl.where(where < length, scores, float("-inf"))
        v = tl.load(values, boundary_check=(0,), padding_option="zero").to(tl.float32)
        best, total, acc = merge(best, total, acc, scores, v)
        keys = tl.advance(keys, (PAGE, 0))
        values = tl.advance(values, (PAGE, 0))
        position += PAGE
    tl.store(Out + (seq * tl.num_programs(1) + head) * DIM + dims, (acc / total).to(Out.dtype.element_ty))


@dataclasses.dataclass
class Plan:
    kernel: object
    types: dict
    constants: dict
    warps: int = 4

    def signature(self):
        return {name: "constexpr" if name in self.constants else self.types.get(name, "i32")
                for name in self.kernel.arg_names}

    def build(self, target):
        source = ASTSource(fn=self.kernel, signature=self.signature(), constexprs=self.constants)
        binary = triton.compile(source, target=target, options={"num_warps": self.warps})
        log.info("%s needs %d bytes of shared memory", binary.name, binary.metadata.shared)
        return binary


def plans(dtype, dim):
    yield Plan(append_token, {"Cache": dtype, "New": dtype, "Lengths": "*i32"}, {"DIM": dim}, warps=1)
    tensors = dict.fromkeys(["Q", "K", "V", "Out"], dtype)
    for alibi in (True, False):
        yield Plan(decode, {**tensors, "Lengths": "*i32", "Slopes": "*fp32", "scale": "fp32"},
                   {"DIM": dim, "PAGE": 16, "ALIBI": alibi})


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    built = [plan.build(GPUTarget("cuda", 90, 32)) for plan in plans("*fp16", 64)]
    print(len(built), "kernels")
