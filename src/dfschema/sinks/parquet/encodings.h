// The byte formats that a Parquet file is made of: Thrift, runs of small integers, and Snappy.
#pragma once

#include <string>
#include <utility>

#include "dfschema/kernels/vector/view.h"

namespace dfschema {

using Bytes = std::string_view;

inline void put_varint(std::string& out, uint64_t value) {
  for (; value >= 128; value >>= 7) out += char(value | 128);
  out += char(value);
}

// Appends a struct in Thrift's compact protocol. The ids of its fields ascend in steps under 16.
class Thrift {
 public:
  enum Type { YES = 1, I32 = 5, I64 = 6, BINARY = 8, LIST = 9, STRUCT = 12 };

  explicit Thrift(std::string& out, int last_id = 0) : out_(out), last_id_(last_id) {}

  Thrift& field(int id, Type type) { return out_ += char((id - last_id_) << 4 | type), last_id_ = id, *this; }
  Thrift& i32(int id, int32_t value) { return field(id, I32).integer(value); }
  Thrift& i64(int id, int64_t value) { return field(id, I64).integer(value); }
  Thrift& binary(int id, Bytes value) { return field(id, BINARY).sized(value); }
  Thrift& short_list(int id, int count, Type type) { return field(id, LIST), out_ += char(count << 4 | type), *this; }
  Thrift& integer(int64_t value) { return put_varint(out_, uint64_t(value) << 1 ^ value >> 63), *this; }
  Thrift& sized(Bytes value) { return put_varint(out_, value.size()), out_ += value, *this; }
  Thrift inner(int id) { return field(id, STRUCT), Thrift(out_); }
  void end() { out_ += '\0'; }

 private:
  std::string& out_;
  int last_id_;
};

// Appends `count` values as repeated and bit-packed runs. `value(i)` is one of them, `repeats(i)` how
// often it comes in a row, which may be 0 if that is under eight, and `pack(first, stop)` appends eights of them.
template <class Value, class Repeats, class Pack>
static void put_runs(std::string& out, int64_t count, int bits, Value value, Repeats repeats, Pack pack) {
  int64_t packed = 0, at = 0;
  auto flush = [&] {
    if (packed < at) put_varint(out, (at - packed) / 4 | 1), pack(packed, at);
  };
  while (at < count) {
    int64_t run = std::min(repeats(at), count - at);
    if (run * bits < 24 && run < count - at) {
      at += 8;
      continue;
    }
    uint32_t repeated = value(at);
    flush(), put_varint(out, run << 1), out.append((const char*)&repeated, (bits + 7) / 8);
    packed = at += run;
  }
  flush();
}

// Eight more `values` may be read after the last.
static void put_indices(std::string& out, const uint32_t* values, int64_t count) {
  uint32_t all = 1;
  for (int64_t i = 0; i < count; i++) all |= values[i];
  int bits = 32 - __builtin_clz(all);
  auto repeats = [=](int64_t at) {
    int64_t stop = at;
    while (values[at] == values[at + 7] && stop < count && values[stop] == values[at]) stop++;
    return stop - at < 8 ? 0 : stop - at;
  };
  auto pack = [&](int64_t first, int64_t stop) {
    int64_t start = out.size(), size = (stop - first) / 8 * bits, filled = 0;
    out.resize(start + size + 8);
    char* to = out.data() + start;
    for (uint64_t word = 0, i = first; i < uint64_t(std::min(stop, count)); i++) {
      word |= uint64_t(values[i]) << filled, filled += bits;
      memcpy(to, &word, 8);
      to += filled >> 3, word >>= filled & ~7, filled &= 7;
    }
    out.resize(start + size);
  };
  out += char(bits);
  put_runs(out, count, bits, [=](int64_t at) { return values[at]; }, repeats, pack);
}

// Sixteen more bytes of `valid` may be read after the last.
static void put_levels(std::string& out, const uint8_t* valid, int64_t count) {
  auto repeats = [=](int64_t at) {
    uint64_t same = -uint64_t(is_set(valid, at)), others = 0;
    int64_t stop = at;
    while (stop < count && !(others = read_bits(valid, stop, 64) ^ same)) stop += 64;
    return stop - at + (others ? __builtin_ctzll(others) : 0);
  };
  auto pack = [&](int64_t first, int64_t stop) {
    for (; first < stop; first += 8) out += char(read_bits(valid, first, 8));
  };
  put_runs(out, count, 1, [=](int64_t at) { return is_set(valid, at); }, repeats, pack);
}

inline uint8_t* put_literal_tag(uint8_t* to, uint32_t size) {
  int extra = size <= 60 ? 0 : size <= 1 << 8 ? 1 : size <= 1 << 16 ? 2 : 4;
  *to++ = (extra ? 59 + extra : size - 1) << 2;
  size--, memcpy(to, &size, 4);
  return to + extra;
}

// Greedy, with a table of where each four bytes were last seen. It strides faster while it finds nothing.
static uint8_t* put_snappy_fragment(uint8_t* to, const uint8_t* data, int size) {
  uint16_t seen[1 << 14];
  int bits = std::clamp(33 - __builtin_clz(size), 8, 14), done = 0;
  memset(seen, 0, 2 << bits);
  auto load = [=](int at, auto word) { return memcpy(&word, data + at, sizeof(word)), word; };
  auto slot = [&](int at) -> uint16_t& { return seen[load(at, 0u) * 0x9E3779B1 >> (32 - bits)]; };
  auto put_literal = [&](int stop) {
    if (done == stop) return;
    to = put_literal_tag(to, stop - done);
    if (stop - done <= 16 && done + 16 <= size) memcpy(to, data + done, 16);
    else memcpy(to, data + done, stop - done);
    to += stop - done;
  };
  for (int at = 1, misses = 32; at + 12 <= size;) {
    int earlier = std::exchange(slot(at), at), length = 4;
    if (load(earlier, 0u) != load(at, 0u)) {
      at += misses >> 5, misses += misses >> 5;
      continue;
    }
    for (uint64_t unlike = 0; !unlike && at + length + 8 <= size;) {
      unlike = load(earlier + length, uint64_t()) ^ load(at + length, uint64_t());
      length += unlike ? __builtin_ctzll(unlike) >> 3 : 8;
    }
    put_literal(at);
    for (int distance = at - earlier, left = length, part; left; left -= part) {
      part = left <= 64 ? left : left < 68 ? 60 : 64;
      bool is_short = part < 12 && distance < 2048;
      uint32_t element = is_short ? 1 | (part - 4) << 2 | distance >> 8 << 5 : 2 | (part - 1) << 2;
      element |= distance << 8, memcpy(to, &element, 4);
      to += 3 - is_short;
    }
    done = at += length, misses = 32;
    if (at + 4 <= size) slot(at - 1) = at - 1;
  }
  put_literal(size);
  return to;
}

// Appends Snappy's elements for `data`, without the length that they start with.
static void put_snappy(std::string& out, Bytes data) {
  for (size_t at = 0; at < data.size(); at += 1 << 16) {
    int size = std::min<size_t>(data.size() - at, 1 << 16);
    uint8_t room[(1 << 16) * 7 / 6 + 64];
    uint8_t* end = put_snappy_fragment(room, (const uint8_t*)data.data() + at, size);
    out.append((const char*)room, end - room);
  }
}

}  // namespace dfschema
