// The computation of each known bug of ptxas, in an ordinary kernel, apart from those that were found as whole kernels.
// A comment names the bug on the line that has it.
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

__global__ void below(const unsigned* in, bool* out, bool keeps, unsigned short limit, unsigned short spare) {
  bool high, low, other = out[1];
  out[0] = keeps ? other : (__vibmin_u16x2((unsigned)limit, in[2], &high, &low), high);  // dpx-reads-past-short-parameter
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
    asm("vshl.u32.u32.u32.sat.clamp %0.b0, %1.b2, %2.b0, %0;" : "+r"(out[i + n]) : "r"(a[i]), "r"(b[i]));  // video-merge-not-saturated
    asm("vset.s32.s32.le.min %0, %1.b3, %2.b3, %0;" : "+r"(out[i + 2 * n]) : "r"(a[i]), "r"(b[i]));  // video-minimum-is-signed
    asm("vadd.u32.u32.u32.sat %0, %1, %2;" : "=r"(out[i + 3 * n]) : "r"(a[i]), "r"(b[i]));  // video-sum-not-saturated
    asm("vmad.u32.u32.u32.shr7 %0, %1.b1, %2.h0, %0;" : "+r"(out[i + 4 * n]) : "r"(a[i]), "r"(b[i]));  // vmad-takes-unsigned-as-signed
  }
}

__global__ void half_bins(const unsigned short* in, int* out, int n) {
  EACH(i, n) {
    unsigned short bits;
    asm("cvt.f16.f16 %0, %1;" : "=h"(bits) : "h"(in[i]));
    out[i] += (int)__ushort_as_half(bits);  // half-move-loses-truncation
  }
}

__global__ void second_quarter(const unsigned char* bytes, unsigned short* out, int n) {
  EACH(i, n) asm("mov.b64 {_, %0, _, _}, %1;" : "=h"(out[i]) : "l"((u64)bytes[i]));  // unpack-repeats-low-quarter
}

__global__ void deficits(const unsigned* in, unsigned short* out, int n) {
  EACH(i, n) asm("cvt.sat.u16.s32 %0, %1;" : "=h"(out[i]) : "r"(-in[i]));  // negation-moved-into-test
}

__global__ void nan_mask(const __nv_bfloat16* in, int* out, int n) {
  EACH(i, n) {
    __nv_bfloat16 value = in[i];
    out[i] = (short)__bfloat16_as_ushort((__nv_bfloat16)(value != value));  // set-to-half-gives-integer
  }
}

__global__ void excess(const unsigned* in, u64* totals, int n) {
  EACH(i, n) totals[i] = __umulhi(in[i], in[i]) - totals[i];  // high-product-minus-zero-borrows
}

__global__ void borrows(const long long* a, long long* b, int n) {
  EACH(i, n) asm("{ .reg .s64 t; sub.cc.s64 t, %1, %2; subc.s64 %0, 0, 0; }" : "=l"(b[i]) : "l"(a[i]), "l"(llabs(b[i])));  // magnitude-of-zero-borrows
}

__global__ void below_zero(long long* values, int n) {
  EACH(i, n) {
    long long size;
    asm("abs.s64 %0, %1;" : "=l"(size) : "l"(values[i]));
    values[i] = llmin(-size, -1);  // negated-magnitude-never-zero
  }
}

__global__ void offsets(const unsigned* in, u64* out, int n) {
  EACH(i, n) {
    u64 wide;
    asm("cvt.s64.u32 %0, %1;" : "=l"(wide) : "r"(in[i]));
    out[i] = wide << 1;  // unsigned-widening-takes-sign
  }
}

__global__ void limit_where(const int* a, const int* b, unsigned* out, int n) {
  EACH(i, n) {
    unsigned short level = min(a[i], b[i]);
    asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p cvt.sat.u16.s32 %0, %2; }" : "+h"(level) : "r"(out[i]), "r"(a[i + n]));
    out[i] = level;  // predicated-cvt-keeps-high-half
  }
}

__global__ void shift_down(float* values, int n) {
  EACH(i, n) values[i] *= __fadd_rn(-0x1.8p+29f, 32.0f);  // folded-sum-rounds-tie-to-odd
}

__global__ void recount(unsigned* counts, int n) {
  EACH(i, n) asm("add.sat.s32 %0, 1, %1;" : "=r"(counts[i]) : "r"(counts[i] - 1));  // saturating-sum-regrouped
}

__global__ void is_full(const bool* picks, const unsigned* a, const unsigned* b, bool* marks) {
  bool high, low;
  unsigned first = a[threadIdx.x], second = b[threadIdx.x];
  __vibmax_u16x2(picks[threadIdx.x] ? first : second, ~0u, &high, &low);  // dpx-predicate-after-select
  marks[threadIdx.x] = high;
}

__global__ void byte_levels(const int* in, bool* out, int n) {
  EACH(i, n) {
    unsigned level;
    asm("bfe.s32 %0, %1, 0, 8;" : "=r"(level) : "r"(in[i]));
    out[i] = (unsigned)fminf(__uint2float_rn(level), 0x1p+31f) != 0;  // extended-byte-converted-as-signed
  }
}

__global__ void flag_magnitude(const int* in, int too_large, int fits, int* out, int n) {
  EACH(i, n) out[i] = (in[i] < 0 ? 0u - (unsigned)in[i] : (unsigned)in[i]) > 0x7fffffffu ? too_large : fits;  // unsigned-magnitude-taken-as-signed
}

__global__ void flags(const unsigned* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @!p bra NO; mov.b32 %0, -1; bra END; NO: mov.b32 %0, 0x3f800000; END: }" : "=r"(out[i]) : "r"(in[i]));  // branch-keeps-all-ones
}

__global__ void sign_bytes(const unsigned* a, unsigned* b, int n) {
  EACH(i, n) {
    unsigned mixed;
    asm("prmt.b32 %0, %1, %2, 0x708;" : "=r"(mixed) : "r"(a[i]), "r"(b[i]));
    b[i] = mixed & 255;  // prmt-sign-lost-under-mask
  }
}

__global__ void add_thrice(const unsigned* a, const unsigned* b, unsigned* sums, int n) {
  EACH(i, n) {
    unsigned sum = sums[i], left = a[i], right = b[i];
    for (int k = 0; k < 3; k++) asm("mad.hi.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(left), "r"(right));  // high-product-added-too-rarely
    sums[i] = sum;
  }
}

__global__ void pull_down(const int* errors, int* levels, int n) {
  EACH(i, n) {
    int size;
    asm("abs.s32 %0, %1;" : "=r"(size) : "r"(errors[i]));
    levels[i] += -size >> 1;  // negation-moved-out-of-shift
  }
}

__global__ void low_bytes(unsigned* values, int n) {
  EACH(i, n) values[i] = (unsigned char)min((int)max(values[i], 2u), 0);  // mask-dropped-after-minimum
}

__global__ void midpoints(const unsigned* in, unsigned* marks, unsigned* out, int n) {
  EACH(i, n) asm volatile("{ .reg .pred p; .reg .b32 a, b; setp.ne.u32 p, %1, 0; mov.b32 %0, 0; @!p bra NO; mov.b32 %0, 1; bra END; NO: xor.b32 a, %0, -1; shr.u32 a, a, 1; or.b32 b, %0, -1; sub.s32 a, b, a; st.u32 [%2], a; END: }" : "=&r"(marks[i]) : "r"(in[i]), "l"(out + i));  // average-misfolded-in-branch
}

__global__ void distances(const uint2* in, signed char* out, int n) {
  EACH(i, n) {
    unsigned low = 3 * in[i].x, high = __umulhi(3, in[i].x) + 3 * in[i].y;
    asm("sub.cc.u32 %0, -68, %0; subc.u32 %1, 0, %1;" : "+r"(low), "+r"(high));  // negated-product-borrows
    out[i] = llabs((u64)high << 32 | low);
  }
}

__global__ void fill_unless_negative(double* values, double level, int n) {
  EACH(i, n) {
    double old = values[i];
    values[i] = __double_as_longlong(-level) < 0 ? old : level;  // double-negated-as-integer
  }
}

__global__ void is_in_range(const unsigned* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .pred p; .reg .b32 m; .reg .b64 w; setp.ne.u32 p, %1, 0; selp.b32 m, 0, -1, p; setp.ge.u32 p, m, 0; selp.b64 w, 1, 0, p; cvt.u32.u64 %0, w; }" : "=r"(out[i]) : "r"(in[i]));  // mask-compared-below-zero
}

__global__ void mark_zeros(const int* in, int* out, int n) {
  EACH(i, n) asm volatile("{ .reg .pred p; .reg .b32 t; setp.ne.s32 p, %0, 0; @p bra END; xor.b32 t, %0, -1; st.s32 [%1], t; END: }" :: "r"(in[i]), "l"(out + i));  // complement-of-tested-zero
}

__global__ void smaller_pairs(const __half2* a, const __half2* b, unsigned* out, int n) {
  EACH(i, n) {
    __half2 left = __habs2(a[i]), right = __hneg2(b[i]);
    asm("min.xorsign.abs.f16x2 %0, %1, %2;" : "=r"(out[i]) : "r"(*(unsigned*)&left), "r"(*(unsigned*)&right));  // xorsign-loses-negation
  }
}

__global__ void last_bytes(double* values, unsigned char* out) {
  values[4] = fmax(0.0, values[0]);
  out[0] = __double_as_longlong(out[1] ? fmin(values[2], 0.0) : values[3]);  // low-byte-of-double-minimum
}

__global__ void pages_below(long long* out, long long offset, int n) {
  EACH(i, n) out[i] = -offset >> 32;  // negated-parameter-loses-borrow
}

#if __CUDA_ARCH__ >= 1000
__global__ void scale_then_shift(float2* values, const float2* scales, const float2* shifts, int n) {
  EACH(i, n) values[i] = __fadd2_rn(__fmul2_rn(values[i], scales[i]), shifts[i]);  // packed-product-fused
}
#endif

__global__ void empty_slots(const unsigned* counts, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .b32 t; cnot.b32 t, %1; cvt.sat.u16.u32 %0, t; }" : "=r"(out[i]) : "r"(counts[i]));  // cnot-lost-before-saturation
}

__global__ void not_single(const unsigned* a, const unsigned* b, bool* out, int n) {
  EACH(i, n) {
    unsigned mask;
    asm("set.lt.s32.u32 %0, %1, %2;" : "=r"(mask) : "r"(a[i]), "r"(b[i]));
    out[i] = mask != 1;  // set-mask-compared-with-one
  }
}

__global__ void distance_from_black(unsigned* out, unsigned pixels, int n) {
  EACH(i, n) asm("vabsdiff2.u32.u32.u32.sat %0, %1, %2, %3;" : "=r"(out[i]) : "r"(0), "r"(pixels), "r"(0x80000000));  // uniform-distance-loses-magnitude
}

__device__ bool differ_when_flushed(float a, float b) {
  unsigned answer;
  asm("{ .reg .pred p; setp.neu.ftz.f32 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(answer) : "f"(a), "f"(b));
  return answer;
}

__global__ void changed(const float* a, const float* b, bool* out, int n) {
  EACH(i, n) out[i] = a[i] < b[i] || differ_when_flushed(a[i], b[i]);  // joined-test-drops-ftz
}

__global__ void shifted_flags(const bool* flags, unsigned* out, int n) {
  EACH(i, n) {
    asm("{ .reg .pred p, q; .reg .b64 bit, t; setp.ne.u32 p, %1, 0; mov.pred q, -1; selp.b64 bit, 1, 0, p; mov.b64 t, 0; @q shl.b64 t, bit, 0x40000000; cvt.u32.u64 %0, t; }" : "=r"(out[i]) : "r"((unsigned)flags[i]));  // bit-shifted-by-huge-count
  }
}

__global__ void keeps_first(const short* a, const short* b, bool* out, int n) {
  EACH(i, n) out[i] = (unsigned short)min(a[i], b[i]) == a[i];  // short-minimum-compared-unextended
}

__global__ void overflowed(const long long* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .pred p; setp.lt.s64 p, %1, 0; selp.u32 %0, 1, 0, p; }" : "=r"(out[i]) : "l"(llabs(in[i])));  // magnitude-sign-from-high-word
}

__global__ void at_origin(const int* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .pred p; .reg .s32 t; abs.s32 t, %1; neg.s32 t, t; setp.gt.s32 p, t, -1; selp.u32 %0, 1, 0, p; }" : "=r"(out[i]) : "r"(in[i]));  // negated-int-magnitude-never-zero
}

__global__ void flag_bits(const __half* a, const __half* b, __half* out, int n) {
  EACH(i, n) out[i] = (__half)__half_as_ushort((__half)(a[i] != b[i]));  // converted-test-taken-as-integer
}

__global__ void count_turns(const bool* resumes, int* marks, unsigned* out) {
  unsigned turns = 0;
  if (resumes[threadIdx.x]) {
    marks[threadIdx.x] = 0;
    goto inside;
  }
  for (; turns < 1; ++turns) {  // two-entry-loop-counts-twice
    marks[threadIdx.x] = 0;
  inside:;
  }
  out[threadIdx.x] += turns;
}

__global__ void tag_on_top(const u64* tags, u64* keys, int n) {
  EACH(i, n) { u64 top; asm("bfi.b64 %0, %1, 0, 47, 17;" : "=l"(top) : "l"(~tags[i])); keys[i] = top + keys[i]; }  // complement-moved-out-of-shift
}

__global__ void carry_of_nothing(const unsigned* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .b32 t; shl.b32 t, %1, 3; shl.b32 t, t, 29; add.cc.u32 t, t, 1; addc.u32 %0, %0, %1; }" : "+r"(out[i]) : "r"(in[i]));  // carry-from-zero
}

__global__ void mask_as_byte(const unsigned short* a, const unsigned short* b, int* out, int n) {
  EACH(i, n) { unsigned mask; asm("set.ge.u32.u16 %0, %1, %2;" : "=r"(mask) : "h"(a[i]), "h"(b[i])); asm("cvt.rzi.ftz.s8.f32 %0, %1;" : "=r"(out[i]) : "f"(floorf((short)mask))); }  // signed-byte-result-not-extended
}

__global__ void both_magnitudes(const float* in, unsigned* out, int n) {
  EACH(i, n) asm("abs.f16x2 %0, %1;" : "=r"(out[i]) : "r"(__float_as_uint(fabsf(in[i]))));  // second-magnitude-dropped
}

__global__ void add_back(const unsigned* a, const unsigned* b, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .b32 t, w; sub.cc.u32 t, %1, %2; subc.u32 w, 0, 0; neg.s32 w, w; add.cc.u32 t, %1, %0; addc.u32 %0, %1, w; }" : "+r"(out[i]) : "r"(a[i]), "r"(b[i]));  // negated-borrow-is-added
}

__global__ void biased_distance(const short* in, short* out, int bias, int n) {
  EACH(i, n) { const short x = in[i]; asm("sad.s16 %0, %1, %1, %2;" : "=h"(out[i]) : "h"(x), "h"((short)(signed char)bias)); }  // sad-loses-sign-of-byte
}

__global__ void below_or_empty(const int* a, const int* b, unsigned* out, int n) {
  EACH(i, n) { unsigned below, empty; asm("set.lt.u32.s32 %0, %1, %2;" : "=r"(below) : "r"(a[i]), "r"(b[i])); asm("cnot.b32 %0, %1;" : "=r"(empty) : "r"(out[i])); out[i] = below ^ empty; }  // set-mask-beside-cnot
}

__global__ void least_message(const unsigned* a, const unsigned* b, __nv_bfloat16* out, int n) {
  EACH(i, n) { unsigned pair; asm("min.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(pair) : "r"(a[i]), "r"(b[i])); out[i] = __hmin(__ushort_as_bfloat16(pair), out[i]); }  // three-way-min-drops-xorsign
}

__global__ void ever_idle(const int* in, int* out) {
  int load = in[threadIdx.x], was_idle = 0, was_busy = 0;
  for (int round = 0; round < 8; round++) {  // shuffled-constant-decides-branch
    if (load < 1) was_idle = 1; else was_busy = 1;
    load = __shfl_xor_sync(~0u, 1, 0);
  }
  out[2 * threadIdx.x] = was_idle, out[2 * threadIdx.x + 1] = was_busy;
}

__global__ void signed_magnitude(const __nv_bfloat16* in, unsigned short* out, int n) {
  EACH(i, n) { const __nv_bfloat16 x = in[i]; asm("max.NaN.xorsign.abs.bf16 %0, %1, %2;" : "=h"(out[i]) : "h"((unsigned short)0), "h"(__bfloat16_as_ushort(x + x))); }  // xorsign-max-taken-for-relu
}

__global__ void stepped_down(const int* in, const int* steps, float* out, int n) {
  EACH(i, n) { int bits; asm("sub.sat.s32 %0, %1, %2;" : "=r"(bits) : "r"(in[i]), "r"(steps[i])); asm("max.ftz.f32 %0, %1, %2;" : "=f"(out[i]) : "f"(__int_as_float(bits)), "f"(0.0f)); }  // integer-saturation-taken-for-float
}

__global__ void scale_down(const short* in, const float* exponents, short* out, int n) {
  EACH(i, n) asm("{ .reg .b32 c; cvt.rzi.u32.f32 c, %2; shr.s16 %0, %1, c; }" : "=h"(out[i]) : "h"(in[i]), "f"(exponents[i]));  // shift-count-converted-to-short
}

__global__ void within_or_free(const int* a, const int* b, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .pred p; setp.ne.u32 p, %0, 0; set.eq.or.u32.u16 %0, %1, 0, !p; }" : "+r"(out[i]) : "h"((unsigned short)(a[i] > b[i])));  // inverted-test-inverts-its-predicate
}

__global__ void empty_as_whole(const u64* in, const unsigned* sizes, long long* out, bool* grew) {
  u64 empty;
  asm("cnot.b64 %0, %1;" : "=l"(empty) : "l"(in[threadIdx.x]));
  out[threadIdx.x] = (long long)__longlong_as_double(empty);  // cnot-bits-taken-for-float-one
  unsigned is_larger;
  asm("{ .reg .pred p; setp.gt.u32 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(is_larger) : "r"(sizes[0]), "r"(sizes[1]));
  grew[threadIdx.x] = is_larger;
}

__global__ void equal_as_word(const unsigned short* a, const unsigned short* b, unsigned* out, int n) {
  EACH(i, n) { unsigned short same; asm("set.eq.bf16.bf16 %0, %1, %2;" : "=h"(same) : "h"(a[i]), "h"(b[i])); out[i] = same; }  // set-of-halves-not-extended
}

__global__ void penalty(const unsigned short* a, const unsigned short* b, unsigned short* out, int n) {
  EACH(i, n) { unsigned short below; asm("set.ltu.bf16.bf16 %0, %1, %2;" : "=h"(below) : "h"(a[i]), "h"(b[i])); out[i] = (unsigned short)__hneg(__ushort_as_bfloat16(below)); }  // negated-test-converted-as-signed
}

__global__ void tagged_sum(const unsigned* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .b32 t; shl.b32 t, %1, 1; add.cc.u32 t, t, 1; addc.u32 %0, %0, %0; }" : "+r"(out[i]) : "r"(in[i] & 1));  // disjoint-sum-carries
}

__global__ void negated_flag_bits(const double* a, const double* b, int* out, bool* marks) {
  float flag;
  asm("set.ge.f32.f64 %0, %1, %2;" : "=f"(flag) : "d"(a[threadIdx.x]), "d"(b[threadIdx.x]));
  out[threadIdx.x] = -__float_as_int(flag);  // set-bits-negated-as-float
  unsigned either;
  asm("{ .reg .pred p, q; setp.ne.u32 p, %1, 0; setp.ne.u32 q, %2, 0; or.pred p, p, q; selp.u32 %0, 1, 0, p; }" : "=r"(either) : "r"((unsigned)marks[32]), "r"((unsigned)marks[33]));
  marks[threadIdx.x] = either;
}

__global__ void rounded_sign_bits(const unsigned short* in, __nv_bfloat16* out, int n) {
  EACH(i, n) { int byte; asm("{ .reg .s8 t; cvt.rpi.s8.bf16 t, %1; cvt.s32.s8 %0, t; }" : "=r"(byte) : "h"(in[i])); out[i] = hrint(__short_as_bfloat16((unsigned)byte >> 16)); }  // high-half-of-byte-taken-from-low
}

__global__ void parity_of_square(const unsigned* in, unsigned* out, int n) {
  EACH(i, n) { unsigned a, b; asm("or.b32 %0, %2, 1; or.b32 %1, %2, 1;" : "=&r"(a), "=r"(b) : "r"(in[i])); out[i] = a * b & 1; }  // odd-square-taken-as-even
}

__global__ void flip_low_half(const unsigned* in, unsigned* out, int n) {
  EACH(i, n) asm("{ .reg .b16 l, h; .reg .b32 t, u; .reg .b64 w; not.b32 t, %1; mov.b32 u, 0; mov.b64 w, {t, u}; mov.b64 {t, u}, w; and.b32 t, t, 65535; cvt.u16.u32 l, t; mov.b32 {_, h}, %1; cvt.u32.u16 u, h; cvt.u16.u32 h, u; mov.b32 %0, {l, h}; }" : "=r"(out[i]) : "r"(in[i]));  // complement-lost-between-halves
}
