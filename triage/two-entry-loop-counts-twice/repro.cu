// With nvcc 13.5.37, r1[0] is 16777216 instead of 16777215.
// Interpreted from the machine code for sm_100, and not run on a GPU.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_100 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>

constexpr int LANES = 2;
struct In { bool x0[LANES]; unsigned x1[LANES]; };
struct Out { int r0[LANES]; int r1[LANES]; };
extern "C" __global__ void kernel(const In* in, Out* out) {
  asm volatile(R"({
  .reg .b32 v0;
  .reg .pred x0;
  .reg .b32 x1;
  .reg .pred p<3>;
  .reg .b32 w<8>;
  .reg .b64 d<8>;
  ld.param.u64 d0, [kernel_param_0+0];
  cvta.to.global.u64 d1, d0;
  mov.u32 w0, %tid.x;
  mad.wide.u32 d2, w0, 1, d1;
  mov.u32 w1, %tid.x;
  mad.wide.u32 d3, w1, 4, d1;
  ld.param.u64 d4, [kernel_param_1+0];
  cvta.to.global.u64 d5, d4;
  mov.u32 w2, %tid.x;
  mad.wide.u32 d6, w2, 4, d5;
  mov.u32 w3, %tid.x;
  mad.wide.u32 d7, w3, 4, d5;
  ld.global.u8 w4, [d2+0];
  setp.ne.u32 x0, w4, 0;
  ld.global.u32 x1, [d3+4];
  mov.b32 v0, 0;
  @!x0 bra L0;
  st.global.s32 [d6+0], 0;
  bra L1;
L0:
  setp.lt.u32 p1, v0, 1;
  @!p1 bra L5;
L2:
  st.global.s32 [d6+0], 0;
L1:
L3:
  add.u32 v0, v0, 1;
L4:
  setp.lt.u32 p2, v0, 1;
  @p2 bra L2;
L5:
  add.u32 w7, x1, v0;
  st.global.s32 [d7+8], w7;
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
    {true, false},  // x0
    {0xfffffeu, 0xfffffffeu},  // x1
  };
  static Out got;
  In* device_in = nullptr;
  Out* device_out = nullptr;
  cudaMalloc(&device_in, sizeof in), cudaMalloc(&device_out, sizeof got);
  cudaMemcpy(device_in, &in, sizeof in, cudaMemcpyHostToDevice), cudaMemset(device_out, 0xa5, sizeof got);
  kernel<<<1, 2>>>(device_in, device_out);
  cudaMemcpy(&got, device_out, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;
  int i;
  i = 0;
  for (u64 want : List{0x00000000, 0x00000000}) check("r0[i]", i, got.r0[i], want), i++;
  i = 0;
  for (u64 want : List{0x00ffffff, 0xffffffff}) check("r1[i]", i, got.r1[i], want), i++;
  printf("%d outputs are wrong\n", wrong);
  return wrong != 0;
}
