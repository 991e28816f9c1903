// With nvcc 13.5.37, a10[5] is -257 instead of -255.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void kernel(unsigned long long* __restrict__ out, long long x5, long long* a8, long long* a10) {
  const unsigned id = threadIdx.x;
  long long* const p9 = a8 + id * 16;
  long long* const p11 = a10 + id * 16;
  for (unsigned long long i28 = 7ull; i28 >= 3ull; i28--) {
    p11[(int)i28] += 1ull;
    *(((x5 <= 1) ? p9 : p11) + 1 - (-4)) |= 1;
  }
  out[id * 8 + 6] = p11[6];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned long long>(8, {(unsigned long long)0xa5a5a5a5a5a5a5a5});
  long long the_x5 = {65538};
  auto the_a8 = array<long long>(16, {255, 4294967299, -4294967297, 1, 2147483650, 254, 2740788604032764521, 6994344042245824126, 4294967296, 39, 5522158700127140977, -15, 3});
  auto the_a10 = array<long long>(16, {6, 1, 3, 2147483647, 32770, -257, 128, -6363992143222956101, -258, 6, 2, -4294967293, 2147483648});
  void* arguments[] = {&the_out, &the_x5, &the_a8, &the_a10};
  cudaLaunchKernel((void*)kernel, 1, 1, arguments);
  long long right[] = {-255, 129, -6363992143222956100}, got[3];
  cudaMemcpy(got, the_a10 + 5, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 3; i++)
    if (got[i] != right[i]) return printf("a10[%d]: expected %lld, actual %lld\n", 5 + i, (long long)right[i], (long long)got[i]), 1;
  puts("right");
}
