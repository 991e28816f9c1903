// With nvcc 13.5.37, r0[0] is 1 instead of 0.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>

__device__ __forceinline__ unsigned long long ptx_if_shl_b64_with_b_0_d_0x40000000(bool a, unsigned long long c) {
  unsigned long long r;
  asm("{ .reg .pred pa; setp.ne.u32 pa, %1, 0; { .reg .b64 t; mov.b64 t, 0; @pa shl.b64 t, %2, 0x40000000; mov.b64 %0, t; } }" : "=l"(r) : "r"((unsigned)a), "l"(c));
  return r;
}
constexpr int LANES = 1;
struct In { bool x0[LANES]; };
struct Out { int r0[LANES]; };
extern "C" __global__ void kernel(const In* in, Out* out) {
  asm volatile(R"({
  .reg .pred x0;
  .reg .pred p<2>;
  .reg .b32 w<4>;
  .reg .b64 d<8>;
  ld.param.u64 d0, [kernel_param_0+0];
  cvta.to.global.u64 d1, d0;
  mov.u32 w0, %tid.x;
  mad.wide.u32 d2, w0, 1, d1;
  ld.param.u64 d3, [kernel_param_1+0];
  cvta.to.global.u64 d4, d3;
  mov.u32 w1, %tid.x;
  mad.wide.u32 d5, w1, 4, d4;
  ld.global.u8 w2, [d2+0];
  setp.ne.u32 x0, w2, 0;
  mov.pred p1, -1;
  selp.b64 d6, 1, 0, x0;
  { .reg .b64 t; mov.b64 t, 0; @p1 shl.b64 t, d6, 0x40000000; mov.b64 d7, t; }
  cvt.u32.u64 w3, d7;
  st.global.s32 [d5+0], w3;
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
    {true},  // x0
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
  for (u64 want : List{0x00000000}) check("r0[i]", i, got.r0[i], want), i++;
  printf("%d outputs are wrong\n", wrong);
  return wrong != 0;
}
