// Build: nvcc -O3 -arch=sm_90 -cubin repro.cu
extern "C" __global__ void kernel0(unsigned* out, unsigned word) {
  memcpy(__builtin_assume_aligned(out, 4), &word, sizeof word);
}
