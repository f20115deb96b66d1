// The CRC-32 of a page. zlib has it too, but only behind a Python call, and at a tenth of the speed.
#pragma once

#include <stdint.h>
#include <string.h>

// Entry `[k][byte]` is the remainder of that byte with `k` zeros after it.
static uint32_t CRC_TABLES[8][256];

__attribute__((constructor)) static void fill_crc_tables(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t rest = byte;
    for (int bit = 0; bit < 64; bit++) {
      rest = rest >> 1 ^ (rest & 1 ? 0xEDB88320 : 0);
      CRC_TABLES[bit / 8][byte] = rest;
    }
  }
}

static uint32_t crc_by_tables(uint32_t rest, const uint8_t* data, int64_t size) {
  for (; size >= 8; data += 8, size -= 8) {
    uint64_t word;
    memcpy(&word, data, 8);
    word ^= rest, rest = 0;
    for (int i = 0; i < 8; i++) rest ^= CRC_TABLES[7 - i][word >> 8 * i & 0xFF];
  }
  for (; size; size--) rest = rest >> 8 ^ CRC_TABLES[0][(rest ^ *data++) & 0xFF];
  return rest;
}

#ifdef __x86_64__
#include <immintrin.h>

// Folds 64 bytes at a time into four registers, as Gopal and others describe in "Fast CRC
// Computation for Generic Polynomials Using PCLMULQDQ Instruction". `size` is a multiple of 64.
__attribute__((target("pclmul"))) static uint32_t crc_by_folding(uint32_t rest, const uint8_t* data,
                                                                 int64_t size) {
  const __m128i powers = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
  __m128i sums[4];
  memcpy(sums, data, 64);
  sums[0] ^= _mm_cvtsi32_si128(rest);
  for (const __m128i* next = (const __m128i*)data + 4; next < (const __m128i*)(data + size); next += 4) {
    for (int i = 0; i < 4; i++) {
      sums[i] = _mm_clmulepi64_si128(sums[i], powers, 0) ^ _mm_clmulepi64_si128(sums[i], powers, 0x11) ^
                _mm_loadu_si128(next + i);
    }
  }
  return crc_by_tables(0, (const uint8_t*)sums, 64);
}
#endif

// That of the bytes whose CRC is `before`, followed by these.
static uint32_t page_crc(uint32_t before, const uint8_t* data, int64_t size) {
  uint32_t rest = ~before;
#ifdef __x86_64__
  if (size >= 128 && __builtin_cpu_supports("pclmul")) {
    rest = crc_by_folding(rest, data, size & ~63);
    data += size & ~63, size &= 63;
  }
#endif
  return ~crc_by_tables(rest, data, size);
}
