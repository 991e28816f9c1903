// With nvcc 13.5.37, r0[0] is 10 instead of -1.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>

constexpr int LANES = 1;
struct In { };
struct Out { int r0[LANES]; };
extern "C" __global__ void kernel(const In* in, Out* out, int n0) {
  out->r0[threadIdx.x] = n0;
  while (true) {
    --out->r0[threadIdx.x];
    if ((unsigned)out->r0[threadIdx.x] > (unsigned)n0) {
      break;
    }
  }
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
  };
  static Out got;
  In* device_in = nullptr;
  Out* device_out = nullptr;
  cudaMalloc(&device_in, sizeof in), cudaMalloc(&device_out, sizeof got);
  cudaMemcpy(device_in, &in, sizeof in, cudaMemcpyHostToDevice), cudaMemset(device_out, 0xa5, sizeof got);
  kernel<<<1, 1>>>(device_in, device_out, 11);
  cudaMemcpy(&got, device_out, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), 2;
  int i;
  i = 0;
  for (u64 want : List{0xffffffff}) check("r0[i]", i, got.r0[i], want), i++;
  printf("%d outputs are wrong\n", wrong);
  return wrong != 0;
}
