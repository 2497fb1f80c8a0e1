"""Advantage estimation for batches of packed reinforcement-learning episodes."""
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def merge_moments(mean_a, m2_a, n_a, mean_b, m2_b, n_b):
    n = n_a + n_b
    share = tl.where(n == 0.0, 0.0, n_b / n)
    delta = mean_b - mean_a
    return mean_a + delta * share, m2_a + m2_b + delta * delta * n_a * share, n


@triton.jit
def chain(decay_a, total_a, decay_b, total_b):
    return decay_a * decay_b, total_a * decay_b + total_b


@triton.jit
def extend(length_a, score_a, start_a, length_b, score_b, start_b):
    if start_b != 0:
        length = length_b
        score = score_b
    else:
        length = length_a + length_b
        score = score_a + score_b
    return length, score, start_a | start_b


@triton.jit
def shape_reward(reward, limit, MODE: tl.constexpr):
    if MODE == "clip":
        reward = tl.minimum(tl.maximum(reward, -limit), limit)
    elif MODE == "symlog":
        reward = tl.where(reward < 0, -1.0, 1.0) * tl.log(1.0 + tl.abs(reward))
    return reward


@triton.jit
def load_steps(buffers, offsets, mask):
    rewards, values, flags = buffers
    reward = tl.load(rewards + offsets, mask=mask, other=0.0)
    value = tl.load(values + offsets, mask=mask, other=0.0)
    following = tl.load(values + offsets + 1, mask=mask, other=0.0)
    flag = tl.load(flags + offsets, mask=mask, other=0).to(tl.int32)
    return reward, (value, following), flag


@triton.jit
def advantages(rewards, values, flags, lengths, out, scores, stats, n_envs, stride,
               gamma, lam, limit, BLOCK: tl.constexpr, MODE: tl.constexpr, TRACK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    for env in range(tl.program_id(0), n_envs, tl.num_programs(0)):
        steps = tl.load(lengths + env)
        chunk = tl.cdiv(steps, BLOCK) - 1
        carry = 0.0
        mean = 0.0
        m2 = 0.0
        count = 0.0
        while chunk >= 0:
            step = chunk * BLOCK + lane
            mask = step < steps
            offsets = env * stride + step
            reward, pair, flag = load_steps((rewards, values, flags), offsets, mask)
            reward = shape_reward(reward, limit, MODE)
            alive = 1.0 - (flag & 1).to(tl.float32)
            delta = reward + gamma * pair[1] * alive - pair[0]
            decay, gain = tl.associative_scan((gamma * lam * alive, delta), 0, chain, reverse=True)
            if chunk * BLOCK + BLOCK < steps:
                gain += decay * carry
            else:
                gain = tl.where(mask, gain, 0.0)
            carry = tl.sum(tl.where(lane == 0, gain, 0.0))
            tl.store(out + offsets, gain, mask=mask)
            if TRACK:
                age, score, _ = tl.associative_scan((mask.to(tl.int32), reward, flag >> 1), 0, extend)
                tl.store(scores + offsets, score / age, mask=mask & (alive == 0.0))
            part = tl.reduce((gain, tl.zeros_like(gain), mask.to(tl.float32)), 0, merge_moments)
            mean, m2, count = merge_moments(mean, m2, count, part[0], part[1], part[2])
            chunk -= 1
        tl.store(stats + 2 * env, mean)
        tl.store(stats + 2 * env + 1, m2 / tl.maximum(count, 1.0))


@triton.jit
def whiten(out, stats, lengths, stride, eps, BLOCK: tl.constexpr):
    env = tl.program_id(0)
    steps = tl.load(lengths + env)
    mean = tl.load(stats + 2 * env)
    scale = tl.rsqrt(tl.load(stats + 2 * env + 1) + eps)
    for first in range(0, steps, BLOCK):
        step = first + tl.arange(0, BLOCK)
        where = out + env * stride + step
        tl.store(where, (tl.load(where, mask=step < steps) - mean) * scale, mask=step < steps)


TYPES = {
    "rewards": "*fp32", "values": "*fp32", "flags": "*i8", "lengths": "*i32",
    "out": "*fp32", "scores": "*fp32", "stats": "*fp32", "n_envs": "i32", "stride": "i32",
    "gamma": "fp32", "lam": "fp32", "limit": "fp32", "eps": "fp32",
}


def build(kernel, **constants):
    signature = {name: TYPES.get(name, "constexpr") for name in kernel.arg_names}
    binary = triton.compile(ASTSource(kernel, signature, constants),
                            target=GPUTarget("cuda", 80, 32), options={"num_warps": 4})
    print(binary.name, constants, binary.metadata.shared, "bytes shared")


if __name__ == "__main__":
    build(whiten, BLOCK=512)
    for mode, track in [("clip", False), ("symlog", True)]:
        build(advantages, BLOCK=256, MODE=mode, TRACK=track)
