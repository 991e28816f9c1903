// Build: nvcc -O3 -arch=sm_90 -cubin repro.cu
extern "C" __global__ void kernel0(unsigned* out, unsigned char byte, int rows) {
  unsigned total = 0;
  bool parity = false;
#pragma unroll 2
  for (int row = 0; row < rows; row++) {
#pragma unroll 2
    for (int column = 0; column < 9; column++) {
      total += byte / 5;
      parity ^= threadIdx.x & 1;
    }
  }
  out[0] = total;
}
