"""The real mlir-opt, and random modules that it accepts."""

import random
import subprocess


def opt(text, *flags, may_fail=False):
    done = subprocess.run(["mlir-opt-22", *flags], input=text, capture_output=True, text=True)
    assert may_fail or done.returncode == 0, done.stderr
    return done.stdout


def code(file):
    return "".join(line for line in file.read_text().splitlines(keepends=True) if not line.startswith(("//", ";")))


class RandomModule:
    """Valid custom form with loops, branches, blocks, calls, globals, tensors and awkward strings."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        parts = ['memref.global "private" @table : memref<2xf32> = dense<[1.5, -2.0]>']
        parts += [self.function(number) for number in range(2)]
        self.text = "\n".join(parts) + "\n"

    def name(self):
        self.count += 1
        return f"%n{self.count}"

    def function(self, number):
        self.callees = range(number)
        values = ["%x", "%y"]
        lines = [f"func.func @f{number}(%x: f32, %y: f32, %i: index, %c: i1) -> f32 {{", *self.ops(values, 2)]
        if self.random.random() < 0.6:
            lines += [f"cf.cond_br %c, ^left({values[-1]} : f32), ^join(%x : f32)", "^left(%l: f32):"]
            lines += [*self.ops(left := [*values, "%l"], 1), f"cf.cond_br %c, ^left(%y : f32), ^join({left[-1]} : f32)"]
            lines += ["^join(%j: f32):", *self.ops(values := [*values, "%j"], 1)]
        return "\n".join([*lines, f"return {values[-1]} : f32", "}"])

    def ops(self, values, depth):
        return [line for _ in range(self.random.randint(1, 3)) for line in self.op(values, depth)]

    def arm(self, values, depth, count):
        return [*self.ops(values, depth - 1), f"scf.yield {', '.join(values[-count:])} : {', '.join(['f32'] * count)}"]

    def op(self, values, depth):
        a, b, new, other = self.random.choice(values), values[-1], self.name(), self.name()
        kind = self.random.choice(
            ["add", "load", "tensor", *["call"] * len(self.callees), *["for", "if"] * bool(depth)]
        )
        if kind == "add":
            lines = [f'{new} = arith.addf {a}, {b} {{note = "a }} \\22 // %x ({{ >", "b-c" = [1, {{d}}]}} : f32']
        elif kind == "load":
            lines = [f"{other} = memref.get_global @table : memref<2xf32>"]
            lines += [f"memref.store {a}, {other}[%i] : memref<2xf32>"]
            lines += [f'{new} = memref.load {other}[%i] : memref<2xf32> loc("a (b":1:2)']
        elif kind == "tensor":
            lines = [f"{other} = tensor.splat {b} : tensor<4x8xf32>"]
            lines += [f"{new} = tensor.extract {other}[%i, %i] : tensor<4x8xf32>"]
        elif kind == "call":
            lines = [f"{new} = func.call @f0({a}, {b}, %i, %c) : (f32, f32, index, i1) -> f32"]
        elif kind == "for":
            carried = f"iter_args({other}a = {a}, {other}b = {b}) -> (f32, f32)"
            lines = [f"{new}:2 = scf.for {other} = %i to %i step %i {carried} {{"]
            lines += [*self.arm([*values, f"{other}a", f"{other}b"], depth, 2), "}"]
            new += "#1"
        else:
            lines = [f"{new} = scf.if %c -> f32 {{", *self.arm(list(values), depth, 1), "} else {"]
            lines += [*self.arm(list(values), depth, 1), "}"]
        values.append(new)
        return lines
