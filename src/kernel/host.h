// What the host compiler gets before a kernel: CUDA's keywords and functions, and a model of blocks and warps.
// Each thread is a coroutine, which runs until it waits for others.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ static
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? (void)0 : abort())

template <class T> struct alignas(2 * sizeof(T)) Vector2 { T x, y; };
template <class T> struct alignas(4 * sizeof(T)) Vector4 { T x, y, z, w; };
#define VECTORS(name, type) using name##2 = Vector2<type>; using name##4 = Vector4<type>;
VECTORS(char, signed char) VECTORS(uchar, unsigned char) VECTORS(short, short) VECTORS(ushort, unsigned short)
VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(float, float)
using longlong2 = Vector2<long long>;
using ulonglong2 = Vector2<unsigned long long>;
using double2 = Vector2<double>;

struct Coordinates { unsigned x, y, z; };
static Coordinates threadIdx, blockIdx, blockDim, gridDim;

namespace host {
constexpr unsigned MOST_THREADS = 1024, STACK_BYTES = 1 << 17, MOST_SECONDS = 10;

struct Thread {
  ucontext_t context;
  bool has_ended;
  // How many threads it waits for, counted from a multiple of that number. It is 0 while the thread can run.
  unsigned awaited;
  const void* offer;
};
static Thread threads[MOST_THREADS];
static ucontext_t scheduler;
// Code without a race gives the same output when the threads take their turns backwards.
static bool is_backwards;

inline void meet(unsigned count) {
  threads[threadIdx.x].awaited = count;
  swapcontext(&threads[threadIdx.x].context, &scheduler);
}

// Gives each of so many threads what all of them have.
template <class T> void gather(const T& own, T* all, unsigned count) {
  threads[threadIdx.x].offer = &own;
  meet(count);
  for (unsigned i = 0; i < count; i++) {
    const Thread& other = threads[threadIdx.x / count * count + i];
    if (other.has_ended) abort();
    memcpy(&all[i], other.offer, sizeof own);
  }
  meet(count);
}

// Lets the threads go on that all wait for each other.
inline bool release() {
  bool has_released = false;
  for (unsigned first = 0; first < blockDim.x; first++) {
    const unsigned count = threads[first].awaited, start = count ? first / count * count : 0;
    bool are_there = count && start + count <= blockDim.x;
    for (unsigned i = start; are_there && i < start + count; i++) are_there = threads[i].has_ended || threads[i].awaited == count;
    for (unsigned i = start; are_there && i < start + count; i++) threads[i].awaited = 0, has_released = true;
  }
  return has_released;
}

static void (*call_kernel)();

inline void run_block() {
  static char* const stacks = static_cast<char*>(malloc(size_t{STACK_BYTES} * blockDim.x));
  for (unsigned i = 0; i < blockDim.x; i++) {
    threads[i] = {};
    getcontext(&threads[i].context);
    threads[i].context.uc_stack = {stacks + size_t{STACK_BYTES} * i, 0, STACK_BYTES};
    threads[i].context.uc_link = &scheduler;
    makecontext(&threads[i].context, [] { call_kernel(), threads[threadIdx.x].has_ended = true; }, 0);
  }
  do {
    for (unsigned turn = 0; turn < blockDim.x; turn++) {
      threadIdx.x = is_backwards ? blockDim.x - 1 - turn : turn;
      if (!threads[threadIdx.x].has_ended && !threads[threadIdx.x].awaited) swapcontext(&scheduler, &threads[threadIdx.x].context);
    }
  } while (release());
  for (unsigned i = 0; i < blockDim.x; i++) if (!threads[i].has_ended) abort();
}

static void* arguments[1024];

template <class... Done> void call(void (*kernel)(Done...), void (*)(), Done&... done) { kernel(done...); }
template <class Kernel, class Next, class... Rest, class... Done> void call(Kernel kernel, void (*)(Next, Rest...), Done&... done) {
  call(kernel, static_cast<void (*)(Rest...)>(nullptr), done..., *static_cast<Next*>(arguments[sizeof...(Done)]));
}

// The file NUMBER has the launch and the variables. If the kernel ends well, NUMBER.out has the variables as they are then.
inline void run(int number, void (*kernel)()) {
  if (const pid_t child = fork()) return static_cast<void>(waitpid(child, nullptr, 0));
  alarm(MOST_SECONDS);
  char name[32];
  snprintf(name, sizeof name, "%d", number);
  FILE* file = fopen(name, "rb");
  const auto read = [&](void* into, size_t bytes) { if (fread(into, 1, bytes, file) != bytes) abort(); };
  const auto word = [&] { size_t own = 0; return read(&own, sizeof own), own; };
  static char* variables[1024];
  static size_t sizes[1024], pointers[1024];
  gridDim = {static_cast<unsigned>(word()), 1, 1}, blockDim = {static_cast<unsigned>(word()), 1, 1};
  const size_t count = word();
  for (size_t i = 0; i < count; i++) {
    sizes[i] = word();
    if (posix_memalign(reinterpret_cast<void**>(&variables[i]), 256, sizes[i])) abort();
    read(variables[i], sizes[i]);
  }
  for (size_t i = 0, end = word(); i < end; i++) {
    char* const variable = variables[word()];
    const bool is_pointer = word();
    pointers[i] = reinterpret_cast<size_t>(variable) + word();
    arguments[i] = is_pointer ? static_cast<void*>(&pointers[i]) : variable;
  }
  fclose(file);
  call_kernel = kernel;
  for (unsigned turn = 0; turn < gridDim.x; turn++) blockIdx.x = is_backwards ? gridDim.x - 1 - turn : turn, run_block();
  snprintf(name, sizeof name, "%d.out", number);
  file = fopen(name, "wb");
  for (size_t i = 0; i < count; i++) fwrite(variables[i], 1, sizes[i], file);
  _exit(fclose(file));
}

// `source` gives the lane to read, for the own lane and the first of its segment.
template <class T, class Source> T shuffle(unsigned mask, T own, int width, Source source) {
  T all[32];
  if (~mask) abort();
  gather(own, all, 32);
  const int lane = threadIdx.x % 32;
  return all[source(lane, lane / width * width)];
}

template <class T, class Step> auto fold(unsigned mask, T own, Step step) {
  T all[32];
  if (~mask) abort();
  gather(own, all, 32);
  decltype(step(0, own, 0u)) result = 0;
  for (unsigned lane = 0; lane < 32; lane++) result = step(result, all[lane], lane);
  return result;
}

// g++ 12 copies an index into both arms of `(c ? p : q)[i]`, and may then compute a part of it in only one.
template <class T> T* chosen(T* pointer) { return pointer; }

template <class To, class From> To with_bits(From from) {
  To to;
  return memcpy(&to, &from, sizeof to), to;
}
}  // namespace host

inline void __syncthreads() { host::meet(blockDim.x); }
inline void __syncwarp() { host::meet(32); }
inline void __threadfence() {}
inline int __syncthreads_count(int own) {
  int all[host::MOST_THREADS], count = 0;
  host::gather(own, all, blockDim.x);
  for (unsigned i = 0; i < blockDim.x; i++) count += all[i] != 0;
  return count;
}
inline int __syncthreads_or(int own) { return __syncthreads_count(own) != 0; }
inline int __syncthreads_and(int own) { return __syncthreads_count(!own) == 0; }

#define SHUFFLE(name, source) template <class T> auto name(unsigned mask, T own, int by, int width = 32) { \
  return host::shuffle(mask, +own, width, [=](int lane, int first) { return static_cast<void>(lane), (source); }); }
SHUFFLE(__shfl_sync, first + (by & (width - 1)))
SHUFFLE(__shfl_up_sync, lane - by >= first ? lane - by : lane)
SHUFFLE(__shfl_down_sync, lane + by < first + width ? lane + by : lane)
SHUFFLE(__shfl_xor_sync, (lane ^ by) < first + width ? lane ^ by : lane)

inline unsigned __ballot_sync(unsigned mask, int own) {
  return host::fold(mask, own, [](unsigned all, int it, unsigned lane) { return all | unsigned{it != 0} << lane; });
}
inline int __any_sync(unsigned mask, int own) { return __ballot_sync(mask, own) != 0; }
inline int __all_sync(unsigned mask, int own) { return __ballot_sync(mask, !own) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T own) {
  return host::fold(mask, own, [=](unsigned all, T it, unsigned lane) { return all | unsigned{it == own} << lane; });
}

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T __ldg(const T* from) { return *from; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline float __uint_as_float(unsigned x) { return host::with_bits<float>(x); }
inline unsigned __float_as_uint(float x) { return host::with_bits<unsigned>(x); }

// The reduction over a warp, and the atomic, that combine `a` and `b` in this way.
#define COMBINE(reduction, atomic, result) \
  template <class T> T reduction(unsigned mask, T own) { \
    return host::fold(mask, own, [](T a, T b, unsigned lane) { return lane ? static_cast<T>(result) : b; }); } \
  ATOMIC(atomic, result)
#define ATOMIC(name, result) template <class T> T name(T* cell, decltype(+*cell) b) { \
  const T a = *cell; return *cell = static_cast<T>(result), a; }
COMBINE(__reduce_add_sync, atomicAdd, a + 0ull + b) COMBINE(__reduce_min_sync, atomicMin, min(a, b))
COMBINE(__reduce_max_sync, atomicMax, max(a, b)) COMBINE(__reduce_and_sync, atomicAnd, a & b)
COMBINE(__reduce_or_sync, atomicOr, a | b) COMBINE(__reduce_xor_sync, atomicXor, a ^ b)
ATOMIC(atomicSub, a + 0ull - b) ATOMIC(atomicExch, b) ATOMIC(atomicInc, a >= b ? 0 : a + 1) ATOMIC(atomicDec, a == 0 || a > b ? b : a - 1)
template <class T> T atomicCAS(T* cell, decltype(+*cell) expected, decltype(+*cell) b) {
  return atomicExch(cell, *cell == expected ? b : *cell);
}
