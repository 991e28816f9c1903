// Build: nvcc -O3 -arch=sm_90 -cubin repro.cu
struct Block { long long words[17]; };
extern "C" __global__ void kernel0(int* out, const Block* block, int (*callee)(__int128, int, int, Block, int)) {
  if (callee) out[0] = callee(5, 6, 7, *block, 8);
}
