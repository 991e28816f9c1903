// With nvcc 13.0.88, the compiled code faults.
// Interpreted from the machine code for sm_120, and not run on a GPU.
// Exits with 1 if the kernel faults or its result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_120 repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void stage(const uint4* from, unsigned* out, int rounds) {
  __shared__ uint4 tiles[2][32];
  unsigned long long policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  for (int i = 0; i < rounds; i++) {
    const unsigned to = __cvta_generic_to_shared(&tiles[i & 1][threadIdx.x]);
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" :: "r"(to), "l"(from + i * 32 + threadIdx.x), "l"(policy) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    out[i * 32 + threadIdx.x] = tiles[i & 1][threadIdx.x ^ 1].x;
  }
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_from = array<unsigned>(512, {1, 2, 3, 4, 5, 6, 7, 8});
  auto the_out = array<unsigned>(128, {(unsigned)0xa5a5a5a5});
  int the_rounds = {4};
  void* arguments[] = {&the_from, &the_out, &the_rounds};
  cudaLaunchKernel((void*)stage, 1, 32, arguments);
  unsigned right[] = {5, 1}, got[2];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 2; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 0 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
