// Build: nvcc -O3 -arch=sm_90 -cubin repro.cu
extern "C" __global__ void kernel0(const int4* table, int* out, int count) {
  const unsigned row = out[0] == 9 ? 2u : 5u;
  int done = 0;
  if (threadIdx.x > 3) {
    out[1] = table[row].x;
    goto middle;
  }
  for (; done < count; done += 3) {
    out[0] = -(row ^ table[row].x);
  middle:
    out[0] = table[row].x;
  }
}
