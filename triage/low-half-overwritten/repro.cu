// With nvcc 13.0.88, words[4] is 1103101952 instead of 8.
// Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.
// Assemble: nvcc -O3 -arch=sm_90 -cubin repro.ptx
// Build: nvcc -O3 -arch=sm_90 repro.cu -o repro
#include <cstdio>
#include <vector>


// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}

int main() {
  cudaLibrary_t library;
  cudaKernel_t function;
  cudaLibraryLoadFromFile(&library, "repro.cubin", nullptr, nullptr, 0, nullptr, nullptr, 0);
  cudaLibraryGetKernel(&function, library, "halves");
  auto the_words = array<unsigned>(9, {1, 2, 3, 4, 0, 0, 0, 0, 0});
  int the_choice = {2};
  void* arguments[] = {&the_words, &the_choice};
  cudaLaunchKernel((void*)function, 1, 1, arguments);
  unsigned right[] = {8}, got[1];
  cudaMemcpy(got, the_words + 4, sizeof got, cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), error >= 700 && error <= 719 ? 1 : 2;
  for (int i = 0; i < 1; i++)
    if (got[i] != right[i]) return printf("words[%d]: expected %#llx, actual %#llx\n", 4 + i, (unsigned long long)right[i], (unsigned long long)got[i]), 1;
  puts("right");
}
