// With nvcc 13.5.37, out[5] is 36 instead of 12.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -gencode=arch=compute_90a,code=sm_90a repro.cu -o repro
#include <cstdio>
#include <vector>

__global__ void kernel(unsigned long long* out, unsigned x17) {
  const unsigned id = threadIdx.x;
  __shared__ __align__(128) unsigned tile[1024];
  for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = 0x3f800000u;
  asm volatile("fence.proxy.async;" : : : "memory");
  __syncthreads();
  float d14[12] = {0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
  for (unsigned i16 = 0xfffffff9u; i16 >= x17; i16 -= 2) {
    asm volatile("wgmma.fence.sync.aligned;"
    "{ .reg .pred p; setp.ne.b32 p, %17, 0; wgmma.mma_async.sync.aligned.m64n24k8.f32.tf32.tf32 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, %16, p, -1, 1; }"
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : "+&f"(d14[0]), "+&f"(d14[5]), "+&f"(d14[2]), "+&f"(d14[4]), "+&f"(d14[1]), "+&f"(d14[3]), "+&f"(d14[11]), "+&f"(d14[7]), "+&f"(d14[8]), "+&f"(d14[10]), "+&f"(d14[9]), "+&f"(d14[6]) : "r"(0u), "r"(0u), "r"(0u), "r"(0xbf800000u), "l"(((__cvta_generic_to_shared(tile) >> 4 & 0x3fff) | 0x1000080000ull)), "r"((int)(bool)1), "r"(0u), "r"(0u), "r"(0u), "r"(0u), "l"(((__cvta_generic_to_shared(tile) >> 4 & 0x3fff) | 0x1000080000ull)) : "memory");
  }
  out[id * 8 + 5] = (int)d14[2];
}

// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  auto the_out = array<unsigned long long>(1024, {(unsigned long long)0xa5a5a5a5a5a5a5a5});
  unsigned the_x17 = {0xfffffff5};
  void* arguments[] = {&the_out, &the_x17};
  cudaLaunchKernel((void*)kernel, 1, 128, arguments);
  unsigned long long right[] = {12, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 12, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 12, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 0xa5a5a5a5a5a5a5a5, 12}, got[25];
  cudaMemcpy(got, the_out + 5, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 25; i++)
    if (got[i] != right[i]) return printf("out[%d]: expected %#llx, actual %#llx\n", 5 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
