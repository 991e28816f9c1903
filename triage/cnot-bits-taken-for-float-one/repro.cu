// With nvcc 13.5.37, cnot.b64 r1, x; d = (long long)__longlong_as_double((long long)r1); with unsigned long long x = 0ULL sets d to 1 instead of 0.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; bool b; unsigned u32; long long i64; unsigned long long u64; };
__device__ __forceinline__ unsigned long long ptx_cnot_b64(unsigned long long a) {
  unsigned long long r;
  asm("cnot.b64 %0, %1;" : "=l"(r) : "l"(a));
  return r;
}
__device__ __forceinline__ bool ptx_setp_gt_u32(unsigned a, unsigned b) {
  unsigned r;
  asm("{ .reg .pred pr; setp.gt.u32 pr, %1, %2; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 3, out += threadIdx.x * 2;
  {
    const unsigned long long x = in[0].u64;
    out[0].i64 = (long long)__longlong_as_double((long long)ptx_cnot_b64(x));
  }
  {
    const unsigned x = in[1].u32;
    const unsigned y = in[2].u32;
    out[1].b = ptx_setp_gt_u32(x, y);
  }
}

int main() {
  Slot host[5], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x0000000000000000;  // 0
  host[1].bits = 0x00000000;  // 0
  host[2].bits = 0x00000000;  // 0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 3);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[3].bits;
  printf("expected 0x0000000000000000 (0)\nactual   0x%016llx\n", actual);
  return actual == 0x0000000000000000 ? 0 : 1;
}
