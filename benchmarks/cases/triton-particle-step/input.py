"""Kernels of a Lennard-Jones integrator. Each stage knows how to build itself."""
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

CUTOFF_SQUARED = tl.constexpr(6.25)


@triton.jit
def load_xyz(base, index, count, live):
    x = tl.load(base + index, mask=live, other=0.0)
    y = tl.load(base + count + index, mask=live, other=0.0)
    z = tl.load(base + 2 * count + index, mask=live, other=0.0)
    return x, y, z


@triton.jit
def nearest_image(delta, box):
    return delta - box * tl.floor(delta / box + 0.5)


@triton.jit
def saturate(value, bound):
    return tl.clamp(value, -bound, bound)


class Stage:
    registry = []
    warps = 4
    scalars = ()
    constants = {}

    def __init_subclass__(cls):
        Stage.registry.append(cls)

    def __init__(self, real):
        self.real = real

    def type_of(self, name):
        if name in self.constants:
            return "constexpr"
        if name.endswith("_ptr"):
            return "*" + self.real
        return self.real if name in self.scalars else "i32"

    def compile(self, target):
        types = {name: self.type_of(name) for name in self.kernel.arg_names}
        source = ASTSource(fn=self.kernel, signature=types, constexprs=self.constants)
        return triton.compile(source, target=target, options={"num_warps": self.warps})


class PairForces(Stage):
    scalars = ("box", "depth")
    constants = {"TILE": 16, "PERIODIC": True}

    @staticmethod
    @triton.jit
    def kernel(pos_ptr, force_ptr, count, box, depth, TILE: tl.constexpr, PERIODIC: tl.constexpr):
        mine = tl.program_id(0) * TILE + tl.arange(0, TILE)
        x, y, z = load_xyz(pos_ptr, mine, count, mine < count)
        fx, fy, fz = tl.zeros_like(x), tl.zeros_like(y), tl.zeros_like(z)
        for start in range(0, count, TILE):
            theirs = start + tl.arange(0, TILE)
            u, v, w = load_xyz(pos_ptr, theirs, count, theirs < count)
            dx, dy, dz = x[:, None] - u[None, :], y[:, None] - v[None, :], z[:, None] - w[None, :]
            if PERIODIC:
                dx, dy, dz = nearest_image(dx, box), nearest_image(dy, box), nearest_image(dz, box)
            r2 = dx * dx + dy * dy + dz * dz
            near = (r2 < CUTOFF_SQUARED) & (mine[:, None] != theirs[None, :]) & (theirs[None, :] < count)
            inv6 = 1.0 / (r2 * r2 * r2)
            pull = tl.where(near, 24.0 * depth * inv6 * (2.0 * inv6 - 1.0) / r2, 0.0)
            fx += tl.sum(pull * dx, 1)
            fy += tl.sum(pull * dy, 1)
            fz += tl.sum(pull * dz, 1)
        tl.store(force_ptr + mine, fx, mask=mine < count)
        tl.store(force_ptr + count + mine, fy, mask=mine < count)
        tl.store(force_ptr + 2 * count + mine, fz, mask=mine < count)


class Leapfrog(Stage):
    scalars = ("dt", "box", "drag", "max_move")
    constants = {"BLOCK": 256, "DAMPED": True, "RELAX": True}

    @staticmethod
    @triton.jit
    def kernel(pos_ptr, vel_ptr, force_ptr, mass_ptr, energy_ptr, count, dt, box, drag, max_move,
               BLOCK: tl.constexpr, DAMPED: tl.constexpr, RELAX: tl.constexpr):
        index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        live = index < count
        mass = tl.load(mass_ptr + index, mask=live, other=1.0)
        reach = max_move / tl.sqrt(mass)
        kinetic = tl.zeros_like(mass)
        for axis in tl.static_range(3):
            at = axis * count + index
            velocity = tl.load(vel_ptr + at, mask=live, other=0.0)
            velocity += dt * tl.load(force_ptr + at, mask=live, other=0.0) / mass
            if DAMPED:
                velocity *= tl.exp(-drag * dt)
            move = velocity * dt
            if RELAX:
                move = saturate(move, reach)
            position = tl.load(pos_ptr + at, mask=live, other=0.0) + move
            tl.store(pos_ptr + at, nearest_image(position, box), mask=live)
            tl.store(vel_ptr + at, velocity, mask=live)
            kinetic += 0.5 * mass * velocity * velocity
        tl.atomic_add(energy_ptr, tl.sum(kinetic, 0), sem="relaxed")


class Integrator:
    PRECISIONS = {"single": "fp32", "double": "fp64"}

    def __init__(self, precision, capability=90):
        self.target = GPUTarget("cuda", capability, 32)
        self.stages = [stage(self.PRECISIONS[precision]) for stage in Stage.registry]

    def warm_up(self):
        return {type(stage).__name__: stage.compile(self.target) for stage in self.stages}


if __name__ == "__main__":
    for precision in Integrator.PRECISIONS:
        for name, binary in Integrator(precision).warm_up().items():
            print(precision, name, len(binary.asm["cubin"]), "bytes")
