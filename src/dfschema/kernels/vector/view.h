// One column where it lies in memory, and the bitmaps that say which of its rows are valid.
#pragma once

#include <cstring>
#include <type_traits>

#include "dispatch.h"

namespace dfschema {

// How values are stored. Dates and timestamps are their ticks.
enum Kind {
  OTHER, BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT, DOUBLE,
  DECIMAL,  // 128 bits
  TEXT,     // `data` has 32-bit offsets into `text`.
  CODES,    // `data` has 32-bit places in `entries`, which are offsets into `text`.
};

enum Ownership {
  SHARED,    // Nobody writes to it.
  FRESH,     // This query computed it, and may hand it over to be written to.
  BORROWED,  // Its owner may write to it, so it is copied before Arrow sees it.
};

struct View {
  const uint8_t* validity;  // Null if every value is valid.
  const uint8_t* data;
  int64_t offset;  // Of the first row, in both.
  int bits;        // Of a value. It is 0 for TEXT, and for nested types, which `array` holds.
  Kind kind;
  Ownership ownership;
  int32_t longest;  // The bytes of the longest entry.
  const int32_t* entries;
  const uint8_t* text;
  const void* array;
  void* types;  // Its type, a schema that has it at `place`, or for CODES the dictionary.
  int64_t place;
  const char* format;  // Of the C data interface.

  template <class T>
  T* values() const {
    return reinterpret_cast<T*>(const_cast<uint8_t*>(data)) + offset;
  }
};

struct Wide {
  uint64_t low;
  int64_t high;
};

// Calls `visit` with a value of the C type of a kind of number. Other kinds are passed over.
template <class Visit>
static void with_number_type(Kind kind, Visit visit) {
  switch (kind) {
    case INT8: return visit(int8_t());
    case INT16: return visit(int16_t());
    case INT32: return visit(int32_t());
    case INT64: return visit(int64_t());
    case UINT8: return visit(uint8_t());
    case UINT16: return visit(uint16_t());
    case UINT32: return visit(uint32_t());
    case UINT64: return visit(uint64_t());
    case FLOAT: return visit(float());
    case DOUBLE: return visit(double());
    default: CHECK(false);
  }
}

constexpr uint64_t ALL = ~uint64_t(0);

inline int64_t words_for(int64_t bits) { return (bits + 63) >> 6; }

inline uint64_t first_bits(int64_t count) { return count >= 64 ? ALL : (uint64_t(1) << count) - 1; }

inline bool is_set(const uint8_t* bitmap, int64_t at) {
  return !bitmap || bitmap[at >> 3] >> (at & 7) & 1;
}

// Up to 64 bits from `at` on. It reads no byte that has none of them. No bitmap gives ones.
inline uint64_t read_bits(const uint8_t* bitmap, int64_t at, int64_t count) {
  if (!bitmap) return first_bits(count);
  const uint8_t* bytes = bitmap + (at >> 3);
  int shift = at & 7, size = (shift + std::min<int64_t>(count, 64) + 7) >> 3;
  uint64_t word = 0;
  if (size >= 8) {
    memcpy(&word, bytes, 8);
  } else {
    for (int i = 0; i < size; i++) word |= uint64_t(bytes[i]) << 8 * i;
  }
  word >>= shift;
  if (size > 8) word |= uint64_t(bytes[8]) << (64 - shift);
  return word & first_bits(count);
}

inline void read_words(const uint8_t* bitmap, int64_t at, int64_t count, uint64_t* words) {
  int64_t done = bitmap && !(at & 7) ? count >> 6 : 0;
  if (done) memcpy(words, bitmap + (at >> 3), done * 8);
  for (; done * 64 < count; done++) words[done] = read_bits(bitmap, at + done * 64, count - done * 64);
}

// Appends to a bitmap that is whole words long.
class BitWriter {
 public:
  BitWriter(const uint8_t* bitmap, int64_t at)
      : next_((uint64_t*)bitmap + (at >> 6)), filled_(at & 63), word_(filled_ ? *next_ : 0) {}
  ~BitWriter() {
    if (filled_) *next_ = word_;
  }

  // The bits past `count` are zeros.
  void add(uint64_t bits, int count) {
    word_ |= bits << filled_;
    if (filled_ + count >= 64) {
      *next_++ = word_;
      word_ = bits >> 1 >> (63 - filled_);
    }
    filled_ = (filled_ + count) & 63;
  }

 private:
  uint64_t* next_;
  int filled_;
  uint64_t word_;
};

// From 64 bytes that are 0 or 1.
inline uint64_t packed(const uint8_t* flags) {
  uint64_t word = 0, eight;
  for (int i = 0; i < 8; i++) {
    memcpy(&eight, flags + 8 * i, 8);
    word |= (eight * 0x0102040810204080) >> 56 << 8 * i;
  }
  return word;
}

inline void unpack(uint64_t word, uint8_t* flags) {
  for (int i = 0; i < 8; i++) {
    uint64_t own = ((word >> 8 * i & 0xFF) * 0x0101010101010101) & 0x8040201008040201;
    uint64_t eight = (own + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
    memcpy(flags + 8 * i, &eight, 8);
  }
}

// The bits of `test(i)` for the rows from 0 to `count`, which is at most 64.
template <class Test>
inline uint64_t test_rows(int64_t count, Test test) {
  alignas(64) uint8_t flags[64];
  if (count >= 64) {
#pragma GCC unroll 1
    for (int i = 0; i < 64; i++) flags[i] = test(i);
    return packed(flags);
  }
  uint64_t word = 0;
  for (int i = 0; i < count; i++) word |= uint64_t(test(i)) << i;
  return word;
}

template <class Visit>
inline void for_each_bit(uint64_t word, Visit visit) {
  for (; word; word &= word - 1) visit(__builtin_ctzll(word));
}

}  // namespace dfschema
