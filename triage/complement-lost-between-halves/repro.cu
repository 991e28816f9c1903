// With nvcc 13.5.37, r0[0] is 196605 instead of 131074.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>

__device__ __forceinline__ unsigned ptx_mov_b32_join2(unsigned short a, unsigned short b) {
  unsigned r;
  asm("mov.b32 %0, {%1, %2};" : "=r"(r) : "h"(a), "h"(b));
  return r;
}
__device__ __forceinline__ unsigned short ptx_mov_b32_part1_of2(unsigned a) {
  unsigned short r;
  asm("mov.b32 {_, %0}, %1;" : "=h"(r) : "r"(a));
  return r;
}
constexpr int LANES = 1;
struct In { unsigned x0[LANES]; };
struct Out { unsigned r0[LANES]; };
extern "C" __global__ void kernel(const In* in, Out* out) {
  asm volatile(R"({
  .reg .b32 x0;
  .reg .b16 h<3>;
  .reg .b32 w<10>;
  .reg .b64 d<7>;
  ld.param.u64 d0, [kernel_param_0+0];
  cvta.to.global.u64 d1, d0;
  mov.u32 w0, %tid.x;
  mad.wide.u32 d2, w0, 4, d1;
  ld.param.u64 d3, [kernel_param_1+0];
  cvta.to.global.u64 d4, d3;
  mov.u32 w1, %tid.x;
  mad.wide.u32 d5, w1, 4, d4;
  ld.global.u32 x0, [d2+0];
  not.b32 w3, x0;
  mov.b32 w4, 0;
  mov.b64 d6, {w3, w4};
  mov.b64 {w5, w6}, d6;
  and.b32 w7, w5, 65535;
  cvt.u16.u32 h0, w7;
  mov.b32 {_, h1}, x0;
  cvt.u32.u16 w8, h1;
  cvt.u16.u32 h2, w8;
  mov.b32 w9, {h0, h2};
  st.global.u32 [d5+0], w9;
  })");
}

typedef unsigned long long u64;
typedef std::initializer_list<u64> List;
static int wrong;

template <class T> T with_bits(u64 bits) { T x; memcpy(&x, &bits, sizeof x); return x; }

// All NaNs count as equal. An output that must not be written keeps its bytes of 0xa5.
template <class T> void check(const char* name, int i, const T& got, u64 want) {
  u64 bits = 0;
  memcpy(&bits, &got, sizeof got);
  if (bits == want || (sizeof got > 2 && got != got && with_bits<T>(want) != with_bits<T>(want))) return;
  if (wrong++ < 8) printf("%s, i = %d: expected 0x%llx, actual 0x%llx\n", name, i, want, bits);
}

int main() {
  static const In in = {
    {0x2fffdu},  // x0
  };
  static Out got;
  In* device_in = nullptr;
  Out* device_out = nullptr;
  cudaMalloc(&device_in, sizeof in), cudaMalloc(&device_out, sizeof got);
  cudaMemcpy(device_in, &in, sizeof in, cudaMemcpyHostToDevice), cudaMemset(device_out, 0xa5, sizeof got);
  kernel<<<1, 1>>>(device_in, device_out);
  cudaMemcpy(&got, device_out, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;
  int i;
  i = 0;
  for (u64 want : List{0x00020002}) check("r0[i]", i, got.r0[i], want), i++;
  printf("%d outputs are wrong\n", wrong);
  return wrong != 0;
}
