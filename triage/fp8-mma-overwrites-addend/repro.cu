// With nvcc 13.5.37, sums[1] is 40.0 instead of 10.0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void rotate(float* sums, unsigned zeros, int rounds) {
  float a = sums[0], b = sums[1], c = sums[2], d = sums[3];
  __syncwarp();
#pragma unroll 1
  for (int round = 0; round < rounds; round++)
    asm volatile("mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32 {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%5, %6, %7, %8};"
      : "=f"(a), "=f"(b), "=f"(c), "=f"(d) : "r"(zeros), "f"(d), "f"(a), "f"(b), "f"(c));
  __syncwarp();
  if (threadIdx.x == 0) sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_sums = array<unsigned>(4, {0x41200000, 0x41a00000, 0x41f00000, 0x42200000});
  unsigned the_zeros = {0};
  int the_rounds = {1};
  void* arguments[] = {&the_sums, &the_zeros, &the_rounds};
  cudaLaunchKernel((void*)rotate, 1, 32, arguments);
  unsigned right[] = {0x41200000, 0x41a00000, 0x41f00000}, got[3];
  cudaMemcpy(got, the_sums + 1, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 3; i++)
    if (got[i] != right[i]) return printf("sums[%d]: expected %#llx, actual %#llx\n", 1 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
