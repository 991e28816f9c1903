// With nvcc 13.5.37, out[0] is 1.0 instead of -15.0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void product(const unsigned* a, float* out) {
  float d[4];
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
    : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(0xc000c000u), "f"(1.0f));
  if (threadIdx.x == 0) out[0] = d[0];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_a = array<unsigned>(2, {0x3c003c00, 0x3c003c00});
  auto the_out = array<unsigned>(1, {(unsigned)0xa5a5a5a5});
  void* arguments[] = {&the_a, &the_out};
  cudaLaunchKernel((void*)product, 1, 32, arguments);
  unsigned right[] = {0xc1700000}, got[1];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 0 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
