// Encodes flat columns as Parquet's column chunks, with statistics and checksums.
#pragma once

#include <cmath>
#include <stdexcept>

#include "dfschema/sources/formats/parquet/crc.h"
#include "encodings.h"

namespace dfschema {

enum Encoding { PLAIN = 0, RLE = 3, RLE_DICTIONARY = 8 };

constexpr int64_t PAGE_ROWS = 20032, PAGE_BYTES = 1 << 20, MOST_ENTRIES = 1 << 19;
constexpr size_t LONGEST_BOUND = 64, SNAPPY_SAMPLE = 1 << 14;

struct Leaf {
  int32_t physical, fixed_size, is_required;
};

// What the footer says of a chunk, but for where it lies.
struct Chunk {
  int64_t size = 0, plain_size = 0, dictionary_size = 0;
  std::string statistics;
};

// A value of FIXED_LEN_BYTE_ARRAY.
using Units = __int128;

template <class T>
inline uint64_t hash_of(T value) {
  uint64_t words[2] = {};
  if constexpr (std::is_same_v<T, Bytes>) return std::hash<Bytes>()(value);
  else memcpy(words, &value, sizeof(T));
  words[0] ^= words[1] * 0xD6E8FEB86659FD93;
  return (words[0] ^ words[0] >> 32) * 0x9E3779B97F4A7C15;
}

// Floats are told apart by their bits, so that a dictionary keeps NaN and both zeros.
template <class T>
inline bool is_same_value(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) return !memcmp(&a, &b, sizeof(T));
  else return a == b;
}

class Encoder {
 public:
  std::string pages;
  std::vector<Chunk> chunks;

  void add(const View& view, int64_t length, Leaf leaf) {
    leaf_ = leaf, length_ = length, chunks.emplace_back();
    valid_.assign(words_for(length) + 2, 0);
    if (view.kind != OTHER) read_words(view.validity, view.offset, length, valid_.data());
    if (view.kind == OTHER) return encode<int32_t>([](int64_t) { return 0; });
    if (view.kind == BOOL) return encode<bool>([&](int64_t i) { return is_set(view.data, view.offset + i); });
    if (view.kind == DECIMAL) {
      return encode<Units>([x = view.values<Wide>()](int64_t i) { return Units(x[i].high) << 64 | x[i].low; });
    }
    if (view.kind == TEXT || view.kind == CODES) {
      return encode<Bytes>([&, codes = view.values<int32_t>()](int64_t i) {
        const int32_t* at = view.entries ? view.entries + codes[i] : codes + i;
        return Bytes((const char*)view.text + at[0], at[1] - at[0]);
      });
    }
    with_number_type(view.kind, [&](auto type) {
      using T = decltype(type);
      encode<std::conditional_t<(sizeof(T) < 4), int32_t, T>>([x = view.values<T>()](int64_t i) { return x[i]; });
    });
  }

  // Appends a ColumnChunk for a chunk whose pages start at `offset` in the file.
  static void describe(std::string& out, const Chunk& chunk, Leaf leaf, Bytes name, int64_t rows, int64_t offset) {
    Thrift outer(out), meta = outer.i64(2, 0).inner(3);
    meta.i32(1, leaf.physical).short_list(2, 2 + !!chunk.dictionary_size, Thrift::I32).integer(PLAIN).integer(RLE);
    if (chunk.dictionary_size) meta.integer(RLE_DICTIONARY);
    meta.short_list(3, 1, Thrift::BINARY).sized(name).i32(4, 1).i64(5, rows);
    meta.i64(6, chunk.plain_size).i64(7, chunk.size).i64(9, offset + chunk.dictionary_size);
    if (chunk.dictionary_size) meta.i64(11, offset);
    meta.inner(12), out += chunk.statistics, meta.end(), outer.end();
  }

 private:
  template <class T, class Read>
  void encode(Read read) {
    T* values = room_for<T>(values_, length_);
    int64_t count = 0;
    for (int64_t first = 0; first < length_; first += 64) {
      T* to = values + count;
      uint64_t valid = valid_[first >> 6];
      if (valid == ALL) for (int i = 0; i < 64; i++) *to++ = read(first + i);
      else for_each_bit(valid, [&](int i) { *to++ = read(first + i); });
      count = to - values;
    }
    if (leaf_.is_required && count < length_) throw std::invalid_argument("a column that is not nullable has a NULL");
    T* entries = room_for<T>(entries_, std::min(count, MOST_ENTRIES) + 1);
    int64_t distinct = std::is_same_v<T, bool> ? 0 : make_dictionary(values, count, entries);
    add_statistics(distinct ? entries : values, distinct ? distinct : count, length_ - count);
    if (distinct) {
      add_page(distinct, PLAIN, true, {}, plain(entries, distinct));
      chunks.back().dictionary_size = chunks.back().size;
    }
    for (int64_t first = 0, stop, done = 0; first < length_; first = stop) {
      int64_t taken = 0, size = 0;
      for (stop = first; stop < std::min(length_, first + PAGE_ROWS) && size < PAGE_BYTES; stop += 64) {
        int more = __builtin_popcountll(valid_[stop >> 6]);
        if (!distinct) size += plain_size(values + done + taken, more);
        taken += more;
      }
      stop = std::min(stop, length_);
      levels_.assign(leaf_.is_required ? 0 : 4, 0);
      if (!leaf_.is_required) {
        put_levels(levels_, (const uint8_t*)valid_.data() + first / 8, stop - first);
        uint32_t size = levels_.size() - 4;
        memcpy(levels_.data(), &size, 4);
      }
      if (distinct) body_.clear(), put_indices(body_, indices_.data() + done, taken);
      add_page(stop - first, distinct ? RLE_DICTIONARY : PLAIN, false, levels_,
               distinct ? Bytes(body_) : plain(values + done, taken));
      done += taken;
    }
  }

  template <class T>
  static T* room_for(std::vector<Units>& room, int64_t count) {
    room.resize(std::max<size_t>(room.size(), count * sizeof(T) / sizeof(Units) + 1));
    return reinterpret_cast<T*>(room.data());
  }

  template <class T>
  int64_t plain_size(const T* values, int64_t count) const {
    int64_t size = count * (std::is_same_v<T, Units> ? leaf_.fixed_size : std::is_same_v<T, Bytes> ? 4 : sizeof(T));
    if constexpr (std::is_same_v<T, Bytes>) for (int64_t i = 0; i < count; i++) size += values[i].size();
    return size;
  }

  // It may lie in `body_`.
  template <class T>
  Bytes plain(const T* values, int64_t count) {
    if constexpr (std::is_same_v<T, bool>) {
      body_.assign((count + 7) / 8, 0);
      for (int64_t i = 0; i < count; i++) body_[i >> 3] |= values[i] << (i & 7);
    } else if constexpr (std::is_same_v<T, Bytes> || std::is_same_v<T, Units>) {
      body_.resize(plain_size(values, count));
      char* to = body_.data();
      for (const T* value = values; value < values + count; value++) {
        if constexpr (std::is_same_v<T, Units>) {
          for (int byte = leaf_.fixed_size; byte--;) *to++ = *value >> 8 * byte;
        } else {
          uint32_t size = value->size();
          to = std::copy_n(value->data(), size, std::copy_n((const char*)&size, 4, to));
        }
      }
    } else {
      return Bytes((const char*)values, count * sizeof(T));
    }
    return body_;
  }

  // Numbers the values in `indices_`, and gives how many `entries` there are: 0 if there are over `most`.
  template <class T, class Place>
  int64_t number(const T* values, int64_t count, Place place, T* entries, int64_t most) {
    int shift = __builtin_clzll(std::min(count, most) | 8) - 2;
    slots_.assign(uint64_t(1) << (64 - shift), 0);
    uint32_t *slots = slots_.data(), *indices = indices_.data(), distinct = 0, mask = slots_.size() - 1;
    for (int64_t i = 0; i < count; i++) {
      T value = values[place(i)];
      uint32_t at = hash_of(value) >> shift;
      while (slots[at] && !is_same_value(entries[slots[at] - 1], value)) at = (at + 1) & mask;
      if (!slots[at]) {
        if (distinct == most) return 0;
        entries[distinct] = value, slots[at] = ++distinct;
      }
      indices[i] = slots[at] - 1;
    }
    return distinct;
  }

  // The number of entries, or 0 if a dictionary would not pay.
  template <class T>
  int64_t make_dictionary(const T* values, int64_t count, T* entries) {
    if (!count) return 0;
    indices_.resize(count + 8);
    // Where one pays, so large a sample has some twenty repeats, as birthdays do.
    int64_t sampled = 8 * std::sqrt(count), step = count / sampled;
    auto scattered = [=](int64_t i) { return i * step + (uint32_t(hash_of(i * i) >> 32) * step >> 32); };
    if (step > 1 && number(values, sampled, scattered, entries, sampled) > sampled - 6) return 0;
    int64_t distinct = number(values, count, [](int64_t i) { return i; }, entries, std::min(count, MOST_ENTRIES));
    if (!distinct) return 0;
    int64_t size = plain_size(entries, distinct), indexed = count * (63 - __builtin_clzll(distinct)) / 8 + 32;
    return size < 16 * PAGE_BYTES && size + indexed < plain_size(values, count) ? distinct : 0;
  }

  template <class T>
  void add_statistics(const T* values, int64_t count, int64_t nulls) {
    Thrift statistics(chunks.back().statistics);
    statistics.i64(3, nulls);
    // NaN is left out, and a zero stands for both.
    while (count && !(*values == *values)) values++, count--;
    if (!count) return statistics.end();
    T least[4], most[4];
    std::fill_n(least, 4, *values), std::fill_n(most, 4, *values);
    for (int64_t i = 0; i < count; i += 4) {
      for (int k = 0; k < 4; k++) {
        T value = values[std::min(i + k, count - 1)];
        least[k] = value < least[k] ? value : least[k], most[k] = value > most[k] ? value : most[k];
      }
    }
    T ends[] = {*std::max_element(most, most + 4), *std::min_element(least, least + 4)};
    if constexpr (std::is_floating_point_v<T>) ends[0] += 0, ends[1] = ends[1] ? ends[1] : -0.0;
    if (plain_size(ends, 2) > int64_t(2 * LONGEST_BOUND)) return statistics.end();
    for (int i = 0; i < 2; i++) statistics.binary(5 + i, plain(ends + i, 1).substr(4 * std::is_same_v<T, Bytes>));
    statistics.field(7, Thrift::YES).field(8, Thrift::YES).end();
  }

  bool may_shrink(Bytes values) {
    if (values.size() <= 2 * SNAPPY_SAMPLE) return true;
    size_t sample = std::max(SNAPPY_SAMPLE, values.size() / 8);
    compressed_.clear(), put_snappy(compressed_, values.substr((values.size() - sample) / 2 & ~15, sample));
    return compressed_.size() < sample - sample / 256;
  }

  void add_page(int64_t count, Encoding encoding, bool is_dictionary, Bytes levels, Bytes values) {
    int64_t size = levels.size() + values.size(), start = pages.size();
    if (size >= INT32_MAX / 2) throw std::length_error("a page would be larger than 1 GB");
    bool is_literal = !may_shrink(values);
    compressed_.clear(), put_varint(compressed_, size);
    if (is_literal) {
      uint8_t tag[8];
      compressed_.append((const char*)tag, put_literal_tag(tag, size) - tag).append(levels);
    } else {
      put_snappy(compressed_, levels), put_snappy(compressed_, std::exchange(values, {}));
    }
    uint32_t crc = 0;
    for (Bytes part : {Bytes(compressed_), values}) crc = page_crc(crc, (const uint8_t*)part.data(), part.size());
    Thrift header(pages);
    header.i32(1, 2 * is_dictionary).i32(2, size).i32(3, compressed_.size() + values.size()).i32(4, crc);
    Thrift inner = header.inner(is_dictionary ? 7 : 5);
    inner.i32(1, count).i32(2, encoding);
    if (!is_dictionary) inner.i32(3, RLE).i32(4, RLE);
    inner.end(), header.end();
    chunks.back().plain_size += pages.size() - start + size;
    pages.append(compressed_).append(values);
    chunks.back().size += pages.size() - start;
  }

  Leaf leaf_;
  int64_t length_;
  std::vector<uint64_t> valid_;
  std::vector<Units> values_, entries_;
  std::vector<uint32_t> slots_, indices_;
  std::string levels_, body_, compressed_;
};

}  // namespace dfschema
