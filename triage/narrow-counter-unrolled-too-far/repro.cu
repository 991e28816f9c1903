// With nvcc 13.5.37, out[6] is 12 instead of 8.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void kernel(unsigned long long* out, signed char x12) {
  const unsigned id = threadIdx.x;
  double d10[4] = {0.0, 0.0, 0.0, 0.0};
#pragma unroll 3
  for (signed char i11 = (signed char)-1; i11 > x12; i11--) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%11,%12,%13};" : "=d"(d10[0]), "=d"(d10[1]), "=d"(d10[2]), "=d"(d10[3]) : "d"(0.0), "d"(0.0), "d"(0.0), "d"(1.0), "d"(0.0), "d"(1.0), "d"(0.0), "d"(0.0), "d"(d10[2]), "d"(0.0));
  }
  out[id * 8 + 6] = (long long)d10[2];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned long long>(256, {(unsigned long long)0xa5a5a5a5a5a5a5a5});
  signed char the_x12 = {-3};
  void* arguments[] = {&the_out, &the_x12};
  cudaLaunchKernel((void*)kernel, 1, 32, arguments);
  unsigned long long right[] = {8, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 8, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 8, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 8}, got[25];
  cudaMemcpy(got, the_out + 6, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 25; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 6 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
