// The computation of each known bug of ptxas, in an ordinary kernel. A comment names the bug on the line that has it.
#include <climits>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
typedef unsigned long long u64;

__global__ void top_bit(const int* in, int* out, int n) {
  EACH(i, n) {
    int bit;
    asm("bfe.s32 %0, %1, 255, 1;" : "=r"(bit) : "r"(in[2 * i]));  // bfe-beyond-word
    out[i] += bit;
  }
}

__global__ void insert(const unsigned* fields, unsigned* words, int n) {
  EACH(i, n) asm("bfi.b32 %0, %1, %0, 1, 32;" : "+r"(words[i]) : "r"(fields[n - i]));  // bfi-of-long-field
}

__device__ float unit_range(float x, float low, float high) {
  return fmaxf(fminf(x, high), low);  // clamp-of-nan
}

__global__ void tone_map(const float* pixels, float* out, float gain, int n) {
  EACH(i, n) out[i] = 255.0f * unit_range(pixels[i] * gain, 0.0f, 1.0f);
}

__global__ void bins(const float* in, unsigned* counts, int n) {
  EACH(i, n) {
    float level = (float)__float2uint_rn(in[i]);
    atomicAdd(&counts[(unsigned)level], 1);  // conversion-round-trip
  }
}

__global__ void fractions(const float* in, float* out, int n) {
  float whole;
  EACH(i, n) out[i] = modff(copysignf(in[i], in[i]), &whole);  // copysign-of-itself
}

__global__ void round_down(const float* in, unsigned short* out, int n) {
  EACH(i, n) asm("cvt.rm.ftz.f16.f32 %0, %1;" : "=h"(out[i]) : "f"(in[i] * in[i + n]));  // cvt-to-half-ignores-ftz
}

__global__ void best_of_pairs(const unsigned* in, const bool* other, bool* out, int n, unsigned x) {
  EACH(i, n) {
    bool high, low, second_high, second_low;
    __vibmax_s16x2(x, in[i], &high, &low);
    out[i] = low ? (__vibmax_u16x2(in[i], x, &second_high, &second_low), second_high) : other[i];  // dpx-parameter-read-short
  }
}

__global__ void not_positive(const unsigned* in, int* count, int n) {
  EACH(i, n) {
    bool high, low;
    __vibmax_s16x2(0u, in[i], &high, &low);  // dpx-predicate-with-literal
    if (low) atomicAdd(count, i);
  }
}

__global__ void below(const unsigned* in, const bool* other, bool* out, int n, bool keeps, unsigned short limit) {
  EACH(i, n) {
    bool high, low;
    out[i] = keeps ? other[i] : (__vibmin_u16x2((unsigned)limit, in[i], &high, &low), high);  // dpx-reads-past-short-parameter
  }
}

__global__ void trace_back(const int* diagonal, const int* left, char* moves, int n) {
  EACH(i, n) moves[i] = __vimax3_s32_relu(diagonal[i], left[i], left[i]) == left[i] ? 'L' : 'D';  // dpx-relu-compared
}

__global__ void growth(const long long* steps, double* out, int n) {
  EACH(i, n) out[i] = exp((double)llabs(steps[i]));  // exp-of-llabs-is-zero
}

__global__ void weights(const int* labels, float* out, int n) {
  EACH(i, n) out[i] = fabsf(labels[i] > 3 ? 1.0f : -0.0f);  // fabs-keeps-minus-zero
}

__global__ void nth_bit(const unsigned* masks, const int* offsets, unsigned* out, int n) {
  EACH(i, n) asm("fns.b32 %0, %1, %2, %3;" : "=r"(out[i]) : "r"(masks[i]), "r"(i & 31), "r"(offsets[i]));  // fns-of-least-offset
}

__global__ void add_log(__half* values, int n) {
  EACH(i, n) values[i] = __hadd(values[i], hlog(__ushort_as_half(0x3c0b)));  // half-function-of-literal
}

__global__ void activate(const __half* in, __half* out, int n) {
  EACH(i, n) out[i] = __hmax_nan(__ushort_as_half(0), __hfma_sat(in[i], in[i], out[i]));  // half-max-drops-saturation
}

__global__ void mark_nans(__half* values, int n) {
  EACH(i, n) values[i] = __hneg((__half)__hisnan(values[i]));  // half-negate-loses-minus-zero
}

__global__ void to_index(const __half* in, int* out, int n) {
  EACH(i, n) out[i] = 4 * (int)(__nv_bfloat16)in[i];  // half-to-bfloat16-dropped
}

__global__ void squares(const __half* in, __half2* sums, int n) {
  EACH(i, n) {
    __half2 pair(__ushort_as_half(0xbc00), in[i]);
    sums[i] = __hfma2(pair, pair, sums[i]);  // hfma2-square-loses-sign
  }
}

__global__ void scramble(unsigned* words, int n) {
  EACH(i, n) {
    unsigned word = words[i];
    for (unsigned round = 0; round < 14; ++round) {
      word ^= 1;
      asm("lop3.b32 %0, %1, 3, %1, 0x57;" : "=r"(word) : "r"(word));
      word ^= 2;  // lop3-with-repeated-operand
    }
    words[i] = word;
  }
}

__global__ void far_wave(float* values, int n) {
  EACH(i, n) values[i] = __sinf(values[i] * i) + 0x1.fffffep+127f;  // nan-sine-lost-in-sum
}

__global__ void mark_numbers(const float* in, bool* marks, int n) {
  EACH(i, n) marks[i] = fabsf(in[i]) >= 0.0f;  // nan-taken-as-non-negative
}

__global__ void compare_where(const unsigned short* a, const unsigned short* b, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p set.eq.u32.u16 %0, %2, %3; }" : "+r"(out[i]) : "r"(i & 4), "h"(a[i]), "h"(b[i]));  // predicated-set-clobbers
}

__global__ void add_rounded(long long* totals, int n) {
  EACH(i, n) totals[i] += llrint(0x1.0000000000001p-1);  // rint-to-integer-above-half
}

__global__ void add_large(u64* totals, int n) {
  EACH(i, n) totals[i] += __double2ull_rn(0x1.0000000000001p+52);  // rint-to-unsigned-of-large-odd
}

__global__ void step(const float* a, float* b, int n) {
  EACH(i, n) {
    int is_below;
    asm("{ .reg .pred p; setp.leu.ftz.f32 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(is_below) : "f"(a[i]), "f"(b[i]));
    b[i] = is_below ? 1.0f : 0.0f;  // select-drops-ftz-of-test
  }
}

__global__ void penalties(const int* labels, float* out, int n) {
  EACH(i, n) out[i] = labels[i] == i ? -1.0f : -0.0f;  // select-loses-minus-zero
}

__global__ void hash(const u64* keys, u64* out, int n) {
  EACH(i, n) {
    u64 key = keys[i] + keys[i + n];
    out[i] ^= (key << 13) - (key >> 51);  // shifts-taken-for-rotation
  }
}

__global__ void tag(const unsigned char* bytes, const unsigned short* tags, unsigned* out, int n) {
  EACH(i, n) {
    unsigned word = bytes[i];
    memcpy(&word, &tags[i], 2);
    out[i] = word;  // short-copied-over-byte
  }
}

__global__ void invert(const short* samples, int* out, int n) {
  EACH(i, n) out[i] = (short)-samples[i];  // short-negation-not-wrapped
}

__global__ void shift_out(unsigned short* values, int n) {
  EACH(i, n) asm("shl.b16 %0, %0, 0x80000000;" : "+h"(values[i]));  // short-shift-by-huge-count
}

__global__ void mix(u64* keys, int n) {
  EACH(i, n) keys[i] = (keys[i] << 62) + (u64)((long long)keys[i] >> 2);  // signed-shift-taken-for-rotation
}

__global__ void next_low(const unsigned* pairs, short* out, int n) {
  EACH(i, n) out[i] = (short)__vadd2(pairs[i], 1u);  // simd-add-narrowed
}

__global__ void choose(const int* a, int* b, int n) {
  EACH(i, n) asm("slct.s32.s32 %0, %1, %0, %2;" : "+r"(b[i]) : "r"(a[i]), "n"(INT_MIN));  // slct-of-least-int
}

__global__ void peak(const int* in, int* out, int n) {
  EACH(i, n) {
    int sample = in[i];
    out[i] = max(max(-sample, out[i]), sample);  // three-way-max-drops-negation
  }
}

__global__ void skip_first(const bool* skips, int* marks, int* out, int divisor) {
  int left = 4;
  if (skips[threadIdx.x]) goto middle;
  for (; left > 0; left--) {  // two-entry-loop-shares-counter
    marks[threadIdx.x] = 0;
  middle:
    out[threadIdx.x] = 1000 / divisor;
  }
}

__global__ void bounds(const int* in, int* low, int* high, int limit, int n) {
  EACH(i, n) {
    int index = in[i];
    if (index <= limit) low[i] = 0;  // unsigned-test-taken-as-signed
    if ((unsigned)index <= (unsigned)limit) high[i] = 0;
  }
}

__global__ void video(const int* a, const int* b, int* out, int n) {
  EACH(i, n) {
    asm("vsub.s32.s32.s32 %0.h1, %1.b2, %2.h1, %0;" : "+r"(out[i]) : "r"(a[i]), "r"(b[i]));  // video-merge-into-high-half
    asm("vsub.u32.s32.s32.sat %0.b0, %1.h1, %2.h0, %0;" : "+r"(out[i + n]) : "r"(a[i]), "r"(b[i]));  // video-merge-not-saturated
    asm("vset.s32.s32.le.min %0, %1.b3, %2.b3, %0;" : "+r"(out[i + 2 * n]) : "r"(a[i]), "r"(b[i]));  // video-minimum-is-signed
    asm("vadd.u32.u32.u32.sat %0, %1, %2;" : "=r"(out[i + 3 * n]) : "r"(a[i]), "r"(b[i]));  // video-sum-not-saturated
    asm("vmad.u32.u32.u32.shr7 %0, %1.b1, %2.h0, %0;" : "+r"(out[i + 4 * n]) : "r"(a[i]), "r"(b[i]));  // vmad-takes-unsigned-as-signed
  }
}
