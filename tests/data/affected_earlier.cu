// The computation of each known bug that arises before ptxas, in an ordinary kernel, apart from those that were found as
// whole kernels. A comment names the bug on the line that has it.
#include <climits>
#include <cuda/std/complex>
#include <cuda_bf16.h>

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
typedef unsigned long long u64;

__global__ void toggle(const unsigned* flags, unsigned* out) {
  __shared__ unsigned total;
  total = 0;
  atomicSub(&total, flags[0] << 31);  // atomic-sub-of-top-bit
  out[0] = total;
}

__global__ void rectify(__nv_bfloat16* values, int n) {
  EACH(i, n) values[i] = __hmax_nan(values[i], __ushort_as_bfloat16(0));  // bfloat16-max-of-zeros
}

struct Header { unsigned short is_last : 1; unsigned char kind : 8; unsigned length : 31; int offset : 21; };

__global__ void kinds(const unsigned short* flags, const int* choices, unsigned* out) {
  const unsigned short flag = flags[threadIdx.x];
  Header headers[2] = {{0, 0, 0, 0}, {flag, 1, 0, 0}};
  out[threadIdx.x] = headers[choices[threadIdx.x] & 1].kind;  // bit-field-overwrites-neighbour
}

__global__ void cap(double* values, int n) {
  EACH(i, n) values[i] = fmin(values[i], ceil(0x1.fffffffffffffp+1023));  // ceil-of-huge-literal
}

__global__ void unit(float* values, int n) {
  EACH(i, n) values[i] = fminf(fmaxf(values[i], -0.0f), 1.0f);  // clamp-loses-minus-zero
}

__global__ void roots(cuda::std::complex<float>* values, int n) {
  EACH(i, n) values[i] = cuda::std::sqrt(values[i]);  // complex-sqrt-left-half
}

__global__ void has_nans(bool* out) {
  out[threadIdx.x] = (INFINITY - INFINITY) == (INFINITY - INFINITY);  // constant-nan-equals-itself
}

__global__ void magnitudes(double* values, int n) {
  EACH(i, n) values[i] = copysign(values[i], 0.0);  // copysign-of-nan
}

__global__ void drain(int* left, int start) {
  left[threadIdx.x] = start;
  while (true) {
    if ((unsigned)--left[threadIdx.x] > (unsigned)start) break;  // countdown-stops-after-one-round
  }
}

__global__ void weigh(const signed char* a, const signed char* b, const int* words, int* out) {
  const signed char first = a[threadIdx.x], second = b[threadIdx.x];
  const int word = words[threadIdx.x];
  out[threadIdx.x] = first * (signed char)word + second * (signed char)(word >> 9);  // dot-product-of-wrong-byte
}

__global__ void logarithms(double* values, int n) {
  EACH(i, n) values[i] = log(values[i]);  // ftz-flushes-a-double
}

__global__ void overrun(const long long* ends, long long* out, long long limit) {
  out[threadIdx.x] = ends[threadIdx.x] > limit ? ends[threadIdx.x] - limit : 0;  // guarded-subtraction
}

__global__ void has_infinities(bool* out) {
  out[threadIdx.x] = isinf(HUGE_VAL * 0.0);  // isinf-of-constant-nan
}

__global__ void bessel(double* values, int order, int n) {
  EACH(i, n) values[i] = jn(order, values[i]);  // jn-of-zero
}

__global__ void clear_tail(const int* counts, const unsigned* firsts, unsigned* out, int is_on) {
  const int count = counts[threadIdx.x];
  const unsigned first = firsts[threadIdx.x];
  if (is_on)
    for (int k = 0; k < count; ++k)
      if ((unsigned)k >= first) out[threadIdx.x] = 0;  // loop-split-by-signed-test
}

__global__ void negative_squares(int* values, int n) {
  EACH(i, n) values[i] = min(__mul24(values[i], values[i]), 0);  // mul24-square-sign
}

__global__ void drift(const short* a, const short* b, int* sums) {
  const short first = a[threadIdx.x], second = b[threadIdx.x];
  for (int round = 0; round < 4; ++round) sums[threadIdx.x] += first - second;  // narrow-difference-wraps-in-loop
}

__global__ void poison(float* out, int n) {
  EACH(i, n) out[i] = (float)__longlong_as_double(0x7ff0000000000001LL);  // narrowed-nan-is-infinite
}

__global__ void add_least(float* values, int n) {
  EACH(i, n) values[i] += (float)0x1.8p-1046;  // narrowed-subnormal-is-not-zero
}

__global__ void oppose(const float* signs, float* values, int n) {
  EACH(i, n) values[i] = -copysignf(values[i], signs[i]);  // negation-moved-into-copysign
}

__global__ void far_above(const unsigned* floors, unsigned* values, int n) {
  EACH(i, n) values[i] = __vsubus2(values[i], floors[i]) >> 31;  // saturated-difference-loses-top-bit
}

__global__ void negative_parts(float* values, int n) {
  EACH(i, n) values[i] = 0.0f > values[i] ? values[i] : 0.0f;  // select-becomes-min
}

__global__ void shift_by_bits(const int* counts, const u64* values, u64* out) {
  asm("shl.b64 %0, %1, %2;" : "=l"(out[threadIdx.x]) : "l"(values[threadIdx.x]), "r"(__float_as_int((float)counts[threadIdx.x])));  // shift-count-converted-from-float
}

struct Entry { u64 key; unsigned short kind; int count; long long stamp; };

__global__ void entries(const long long* stamps, const unsigned* choices, Entry* out, long long* keys) {
  Entry both[2] = {{0, 0, 0, 0}, {0, 0, 0, stamps[threadIdx.x]}};
  keys[threadIdx.x] = both[choices[threadIdx.x] & 1].key;
  out[threadIdx.x] = both[1];  // struct-copy-drops-member
}

__global__ void second_bessel(double* values, int order, int n) {
  EACH(i, n) values[i] = yn(order, values[i]);  // yn-of-minus-zero
}
