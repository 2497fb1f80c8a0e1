// A generated point-wise fusion, out = gelu(in * scale + bias) + residual, with its runtime and a validating host.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cuda_runtime.h>

namespace fuser {

using index_t = int;

template <typename T, int Dims>
struct Tensor {
  __device__ T& operator[](index_t i) { return data[i]; }

  T* data;
  index_t size[Dims];
  index_t stride[Dims];
};

template <typename T>
struct Tensor<T, 0> {
  __device__ T& operator[](index_t) { return *data; }

  T* data;
};

template <typename T, int Size>
struct alignas(sizeof(T) * Size) Array {
  __device__ void set(T value) {
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      array[i] = value;
    }
  }

  __device__ T& operator[](int i) { return array[i]; }

  T array[Size];
};

template <typename T, int Size>
__device__ void loadGeneric(T* to, T* from) {
  *reinterpret_cast<Array<T, Size>*>(to) = *reinterpret_cast<Array<T, Size>*>(from);
}

__host__ __device__ constexpr index_t ceilDiv(index_t a, index_t b) { return (a + b - 1) / b; }

__host__ __device__ constexpr index_t alignBufferSize(index_t bytes, index_t alignment) {
  return (bytes + (alignment - 1)) & ~(alignment - 1);
}

__device__ float relu(float x) { return x <= 0.0f ? 0.0f : x; }

__device__ float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

__device__ float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }

__device__ float where(bool condition, float a, float b) { return condition ? a : b; }

__device__ float lerp(float start, float end, float weight) {
  if (weight < 0.5f) {
    return start + weight * (end - start);
  }
  return end - (end - start) * (1.0f - weight);
}

namespace block_sync {

__forceinline__ __device__ void init() {}

__forceinline__ __device__ void sync() { __syncthreads(); }

}  // namespace block_sync

template <typename T, typename Op>
__device__ void warpReduce(T& out, T value, Op op) {
  for (int distance = 16; distance > 0; distance /= 2) {
    op(value, __shfl_xor_sync(0xffffffff, value, distance));
  }
  op(out, value);
}

// A zero that the compiler cannot see through keeps unrolled index arithmetic out of registers.
#define DEFINE_OPAQUE_ZERO          \
  __shared__ int opaque_zero_s;     \
  if (threadIdx.x == 0) {           \
    opaque_zero_s = 0;              \
  }                                 \
  __syncthreads();                  \
  atomicMin(&opaque_zero_s, threadIdx.x); \
  int opaque_zero = opaque_zero_s;

#define UPDATE_OPAQUE_ZERO \
  do {                     \
    opaque_zero <<= 1;     \
  } while (0);

constexpr int kThreads = 32;

__global__ void kernel1(Tensor<float, 2> T0, Tensor<float, 1> T1, Tensor<float, 0> T2, Tensor<float, 2> T3,
                        Tensor<float, 2> T12) {
  alignas(16) __shared__ float T4[kThreads * 4];
  block_sync::init();
  DEFINE_OPAQUE_ZERO
  const index_t i0 = (index_t)blockIdx.x * T0.stride[0];
  const index_t i1 = (index_t)blockIdx.x * T3.stride[0];
  const index_t i2 = (index_t)blockIdx.x * T12.stride[0];
  const index_t i3 = (index_t)threadIdx.x * 4;
  float T5[1];
  T5[0] = T2[0];
#pragma unroll 1
  for (index_t i4 = 0; i4 < ceilDiv(ceilDiv(T0.size[1], 4), kThreads); ++i4) {
    const index_t i5 = i4 * (kThreads * 4);
#pragma unroll
    for (index_t i6 = 0; i6 < 4; ++i6) {
      const index_t i7 = (i6 + opaque_zero) * kThreads + (index_t)threadIdx.x;
      if ((i5 + i7) < T0.size[1]) {
        T4[i7] = T0[i0 + (i5 + i7) * T0.stride[1]];
      }
    }
    UPDATE_OPAQUE_ZERO
    block_sync::sync();
    Array<float, 4> T6;
    T6.set(0.0f);
    if (((i5 + i3) + 3) < T0.size[1]) {
      loadGeneric<float, 4>(&T6[0], &T4[i3]);
    }
    float T7[4];
#pragma unroll
    for (index_t i8 = 0; i8 < 4; ++i8) {
      T7[i8] = 0.0f;
      if (((i5 + i3) + (i8 + opaque_zero)) < T0.size[1]) {
        T7[i8] = T1[((i5 + i3) + (i8 + opaque_zero)) * T1.stride[0]];
      }
    }
    UPDATE_OPAQUE_ZERO
#pragma unroll
    for (index_t i9 = 0; i9 < 4; ++i9) {
      const index_t i10 = (i5 + i3) + (i9 + opaque_zero);
      float T8[1];
      T8[0] = T6[i9] * T5[0];
      float T9[1];
      T9[0] = T8[0] + T7[i9];
      float T10[1];
      T10[0] = erff(T9[0] * 0.70710678f);
      float T11[1];
      T11[0] = (0.5f * T9[0]) * (1.0f + T10[0]);
      if (i10 < T0.size[1]) {
        T12[i2 + i10] = T11[0] + T3[i1 + i10 * T3.stride[1]];
      }
    }
    UPDATE_OPAQUE_ZERO
    block_sync::sync();
  }
}

}  // namespace fuser

#define CUDA_CHECK(call)                                                     \
  do {                                                                       \
    cudaError_t status = (call);                                             \
    if (status != cudaSuccess) {                                             \
      std::fprintf(stderr, "CUDA failure: %s\n", cudaGetErrorString(status)); \
      std::exit(2);                                                          \
    }                                                                        \
  } while (0)

static std::vector<float> randomValues(size_t count, uint32_t seed) {
  std::vector<float> values(count);
  for (float& value : values) {
    seed = seed * 1664525u + 1013904223u;
    value = static_cast<float>(seed >> 8) / (1 << 22) - 2.0f;
  }
  return values;
}

static float* toDevice(const std::vector<float>& values) {
  float* pointer = nullptr;
  CUDA_CHECK(cudaMalloc(&pointer, values.size() * sizeof(float)));
  CUDA_CHECK(cudaMemcpy(pointer, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return pointer;
}

// shrink: keep
static float reference(float input, float scale, float bias, float residual) {
  const double x = static_cast<double>(input) * scale + bias;
  return static_cast<float>(0.5 * x * (1.0 + std::erf(x / std::sqrt(2.0))) + residual);
}

static bool runAndValidate(int rows, int columns) {
  const std::vector<float> input = randomValues(rows * columns, 1);
  const std::vector<float> bias = randomValues(columns, 2);
  const std::vector<float> scale = {1.25f};
  const std::vector<float> residual = randomValues(rows * columns, 3);
  std::vector<float> output(rows * columns, 0.0f);

  fuser::Tensor<float, 2> t0{toDevice(input), {rows, columns}, {columns, 1}};
  fuser::Tensor<float, 1> t1{toDevice(bias), {columns}, {1}};
  fuser::Tensor<float, 0> t2{toDevice(scale)};
  fuser::Tensor<float, 2> t3{toDevice(residual), {rows, columns}, {columns, 1}};
  fuser::Tensor<float, 2> t12{toDevice(output), {rows, columns}, {columns, 1}};
  fuser::kernel1<<<rows, fuser::kThreads>>>(t0, t1, t2, t3, t12);
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaMemcpy(output.data(), t12.data, output.size() * sizeof(float), cudaMemcpyDeviceToHost));
  for (float* pointer : {t0.data, t1.data, t2.data, t3.data, t12.data}) {
    CUDA_CHECK(cudaFree(pointer));
  }

  int wrong = 0;
  float worst = 0.0f;
  // shrink: keep
  for (int i = 0; i < rows * columns; ++i) {
    const float expected = reference(input[i], scale[0], bias[i % columns], residual[i]);
    const float error = std::fabs(output[i] - expected);
    if (error > 1e-4f + 1e-4f * std::fabs(expected)) {
      ++wrong;
      worst = std::fmax(worst, error);
    }
  }
  // shrink: keep
  if (wrong > 0) {
    std::printf("Validation error in output 0: %d of %d elements differ, by up to %g\n", wrong, rows * columns, worst);
  }
  return wrong == 0;
}

int main() {
  // shrink: keep
  const int shapes[][2] = {{4, 256}, {3, 200}, {5, 331}};
  for (const auto& shape : shapes) {
    if (!runAndValidate(shape[0], shape[1])) {
      return 1;
    }
    std::printf("%d x %d passed\n", shape[0], shape[1]);
  }
  return 0;
}
