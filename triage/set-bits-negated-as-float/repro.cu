// With nvcc 13.5.37, set.ge.f32.f64 r1, x, y; d = -__float_as_int(r1); with double x = 0.0, double y = 0.0 sets d to -1082130432 instead of -1065353216.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>

union Slot { unsigned long long bits; bool b; int i32; double f64; };
__device__ __forceinline__ float ptx_set_ge_f32_f64(double a, double b) {
  float r;
  asm("set.ge.f32.f64 %0, %1, %2;" : "=f"(r) : "d"(a), "d"(b));
  return r;
}
__device__ __forceinline__ bool ptx_or_pred(bool a, bool b) {
  unsigned r;
  asm("{ .reg .pred pa; setp.ne.u32 pa, %1, 0; .reg .pred pb; setp.ne.u32 pb, %2, 0; .reg .pred pr; or.pred pr, pa, pb; selp.u32 %0, 1, 0, pr; }" : "=r"(r) : "r"((unsigned)a), "r"((unsigned)b));
  return r;
}

extern "C" __global__ void kernel0(const Slot* in, Slot* out) {
  in += threadIdx.x * 4, out += threadIdx.x * 2;
  {
    const double x = in[0].f64;
    const double y = in[1].f64;
    out[0].i32 = -__float_as_int(ptx_set_ge_f32_f64(x, y));
  }
  {
    const bool x = in[2].b;
    const bool y = in[3].b;
    out[1].b = ptx_or_pred(x, y);
  }
}

int main() {
  Slot host[6], *device = nullptr;
  memset(host, 0xa5, sizeof host);
  host[0].bits = 0x0000000000000000;  // 0.0
  host[1].bits = 0x0000000000000000;  // 0.0
  host[2].bits = 0x00;  // 0
  host[3].bits = 0x00;  // 0
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  kernel0<<<1, 1>>>(device, device + 4);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;

  const unsigned long long actual = host[4].bits & 0xffffffff;
  printf("expected 0xc0800000 (-1065353216)\nactual   0x%08llx\n", actual);
  return actual == 0xc0800000 ? 0 : 1;
}
