// Drops most repeats from a column of few values, before DISTINCT pays for an exact hash table.
#pragma once

#include "copy.h"

namespace dfschema {

// Lists the valid cells but for those that a small cache shows to repeat an earlier one of their
// group. False once there are more than `most`.
static bool list_contenders(const View* views, int64_t width, int64_t length, const int32_t* groups,
                            size_t most, std::vector<int64_t>& cells) {
  struct Entry {
    uint64_t low, high, tag;
  };
  constexpr int BITS = 10;
  std::vector<Entry> cache(1 << BITS);
  for (int64_t column = 0; column < width; column++) {
    const View view = views[column];
    auto scan = [&](auto key_of) {
      for (int64_t first = 0; first < length; first += 64) {
        for_each_bit(read_bits(view.validity, view.offset + first, length - first), [&](int i) {
          int64_t row = first + i;
          Entry key = key_of(row);
          // The tag has the size of a text, and above that the column and the group.
          uint64_t group = groups ? groups[row] : 0;
          key.tag |= uint64_t(column + 1) << 36 | group << 5;
          uint64_t hash = (key.low + 31 * key.high + 977 * group) * 0x9E3779B97F4A7C15;
          auto holds = [&](const Entry& held) {
            return !((held.low ^ key.low) | (held.high ^ key.high) | (held.tag ^ key.tag));
          };
          // A second place, or two common values that collide would keep evicting each other.
          Entry& own = cache[hash >> (64 - BITS)];
          if (holds(own)) return;
          Entry& spare = cache[(hash >> (64 - 2 * BITS)) % cache.size()];
          if (holds(spare)) return;
          (own.tag >> 36 == key.tag >> 36 ? spare : own) = key;
          cells.push_back(column * length + row);
        });
        if (cells.size() > most * (column + 1) / width + (1 << BITS)) return false;
      }
      return true;
    };
    bool is_useful = false;
    if (view.kind == TEXT) {
      const int32_t* ends = view.values<int32_t>();
      is_useful = scan([&](int64_t row) {
        uint64_t size = ends[row + 1] - ends[row], words[2];
        if (size > 16 || ends[row] + int64_t(16) > ends[length]) return Entry{uint64_t(row), 0, 31};
        memcpy(words, view.text + ends[row], 16);
        static constexpr uint8_t ONES[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                             255, 255, 255, 255, 255, 255, 255, 255};
        uint64_t masks[2];
        memcpy(masks, ONES + 16 - size, 16);
        return Entry{words[0] & masks[0], words[1] & masks[1], size};
      });
    } else if (view.bits >= 8 && view.bits <= 64) {
      with_size(view.bits / 8, [&](auto size) {
        is_useful = scan([&](int64_t row) {
          Entry key{};
          memcpy(&key.low, view.data + (view.offset + row) * size, std::min<int>(size, 8));
          return key;
        });
      });
    }
    if (!is_useful) return false;
  }
  return true;
}

}  // namespace dfschema
