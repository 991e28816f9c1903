// With nvcc 13.5.37, out[0] is 21.0 instead of 5.0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -gencode=arch=compute_90a,code=sm_90a repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void product(float* out) {
  __shared__ __align__(128) unsigned ones[512];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) ones[i] = 0x3c003c00u;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const unsigned long long matrix = 16ull << 32 | 8ull << 16 | (__cvta_generic_to_shared(ones) >> 4 & 0x3fff);
  float d[4] = {0, 0, 5, 0};
  asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
    : "+&f"(d[0]), "+&f"(d[1]), "+&f"(d[2]), "+&f"(d[3]) : "l"(matrix) : "memory");
  out[threadIdx.x] = 5;
  out[threadIdx.x + 128] = d[3];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned>(256, {(unsigned)0xa5a5a5a5});
  void* arguments[] = {&the_out};
  cudaLaunchKernel((void*)product, 1, 128, arguments);
  unsigned right[] = {0x40a00000}, got[1];
  cudaMemcpy(got, the_out + 0, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 0 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
