// The two loops of page decoding that byte shuffles make several times quicker. Each does what it
// can in whole groups of eight, says how many values that was, and leaves the rest to its caller.
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2,popcnt")))

// For each byte of a bitmap, the place of each row among the valid ones, or -128 for a NULL.
static int8_t PLACES[256][8];
static int32_t WIDE_PLACES[16][8];

__attribute__((constructor)) static void fill_places(void) {
  for (int byte = 0; byte < 256; byte++) {
    for (int row = 0, place = 0; row < 8; row++) PLACES[byte][row] = byte >> row & 1 ? place++ : -128;
    for (int half = 0; byte < 16 && half < 8; half++) {
      WIDE_PLACES[byte][half] = 2 * PLACES[byte][half / 2] + half % 2;
    }
  }
}

WITH_AVX2 static inline __m256i permuted(const uint8_t* source, __m256i places) {
  __m256i values = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i*)source), places);
  return _mm256_andnot_si256(_mm256_srai_epi32(places, 31), values);
}

WITH_AVX2 static int64_t spread_avx2(uint8_t* target, int size, int64_t count, int64_t* nulls,
                                     const uint8_t* validity, int64_t at) {
  int64_t row = 0, next = *nulls;
  for (; row < next && next + 8 <= count; row += 8, at += 8) {
    uint16_t two;
    memcpy(&two, validity + (at >> 3), 2);
    unsigned flags = two >> (at & 7) & 0xFF;
    const uint8_t* source = target + next * size;
    uint8_t* to = target + row * size;
    __m128i places = _mm_loadl_epi64((const __m128i*)PLACES[flags]);
    if (size == 8) {
      const uint8_t* rest = source + 8 * __builtin_popcount(flags & 15);
      __m256i low = permuted(source, _mm256_loadu_si256((const __m256i*)WIDE_PLACES[flags & 15]));
      __m256i high = permuted(rest, _mm256_loadu_si256((const __m256i*)WIDE_PLACES[flags >> 4]));
      _mm256_storeu_si256((__m256i*)to, low);
      _mm256_storeu_si256((__m256i*)to + 1, high);
    } else if (size == 4) {
      _mm256_storeu_si256((__m256i*)to, permuted(source, _mm256_cvtepi8_epi32(places)));
    } else if (size == 2) {
      places = _mm_adds_epi8(places, places);
      places = _mm_unpacklo_epi8(places, _mm_add_epi8(places, _mm_set1_epi8(1)));
      _mm_storeu_si128((__m128i*)to, _mm_shuffle_epi8(_mm_loadu_si128((const __m128i*)source), places));
    } else {
      _mm_storel_epi64((__m128i*)to, _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i*)source), places));
    }
    next += __builtin_popcount(flags);
  }
  *nulls = next - row;
  return row;
}

// Eight values take `bits` bytes, so every group has its values at the same places.
WITH_AVX2 static int64_t unpack_avx2(const uint8_t* packed, const uint8_t* end, int bits,
                                     uint32_t* indices, int64_t count) {
  int middle = 4 * bits / 8;
  __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(bits));
  __m256i shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
  __m256i firsts = _mm256_sub_epi32(_mm256_srli_epi32(starts, 3),
                                    _mm256_setr_epi32(0, 0, 0, 0, middle, middle, middle, middle));
  __m256i bytes = _mm256_add_epi32(_mm256_mullo_epi32(firsts, _mm256_set1_epi32(0x01010101)),
                                   _mm256_set1_epi32(0x03020100));
  __m256i mask = _mm256_set1_epi32((1u << bits) - 1);
  int64_t done = 0;
  for (; done + 8 <= count && middle + 16 <= end - packed; done += 8, packed += bits) {
    __m256i both = _mm256_loadu2_m128i((const __m128i*)(packed + middle), (const __m128i*)packed);
    __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(both, bytes), shifts);
    _mm256_storeu_si256((__m256i*)(indices + done), _mm256_and_si256(values, mask));
  }
  return done;
}

static inline int64_t spread_eights(uint8_t* target, int size, int64_t count, int64_t* nulls,
                                    const uint8_t* validity, int64_t at) {
  if (size > 8 || !__builtin_cpu_supports("avx2")) return 0;
  return spread_avx2(target, size, count, nulls, validity, at);
}

static inline int64_t unpack_eights(const uint8_t* packed, const uint8_t* end, int bits,
                                    uint32_t* indices, int64_t count) {
  if (bits > 24 || !__builtin_cpu_supports("avx2")) return 0;
  return unpack_avx2(packed, end, bits, indices, count);
}
#else
#define spread_eights(...) 0
#define unpack_eights(...) 0
#endif
