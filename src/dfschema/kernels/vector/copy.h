// Copies rows between columns: takes, filters, concatenation and decoding.
#pragma once

#include <limits>

#include "view.h"

namespace dfschema {

// Which rows to copy. Each is known to be in range.
struct Rows {
  int64_t count;
  const int64_t* numbers;   // Null for the first `count` rows.
  const uint8_t* validity;  // Of the numbers. A NULL gives a NULL.
  int64_t offset;           // In `validity`.
  const uint64_t* mask;     // If the numbers ascend and lie close together, a bit for each.
  int64_t length;           // Of the source.

  bool has(int64_t i) const { return is_set(validity, offset + i); }
};

struct Source {
  const View* views;
  Rows rows;
};

static void append_bits(const uint8_t* target, int64_t at, const uint8_t* source, int64_t start,
                        const Rows rows) {
  vectorized([=](auto size) {
    BitWriter writer(target, at);
#ifdef __x86_64__
    if (size.bytes >= 32 && source && rows.mask) {
      for (int64_t row = 0; row < rows.length; row += 64) {
        uint64_t mask = rows.mask[row >> 6], bits = read_bits(source, start + row, rows.length - row);
        asm("pext %2, %1, %0" : "=r"(bits) : "r"(bits), "r"(mask));
        writer.add(bits, __builtin_popcountll(mask));
      }
      return;
    }
#endif
    for (int64_t done = 0; done < rows.count; done += 64) {
      int count = std::min<int64_t>(rows.count - done, 64);
      uint64_t word = 0, given = read_bits(rows.validity, rows.offset + done, count);
      const int64_t* numbers = rows.numbers + done;
      if (!rows.numbers) {
        word = read_bits(source, start + done, count);
      } else if (!source) {
        word = given;
      } else if (given == ALL) {
#pragma GCC unroll 16
        for (int i = 63; i >= 0; i--) word = 2 * word + is_set(source, start + numbers[i]);
      } else {
        for_each_bit(given, [&](int i) { word |= uint64_t(is_set(source, start + numbers[i])) << i; });
      }
      writer.add(word, count);
    }
  });
}

// `size` is a constant for the usual widths, so that each copy is one move.
template <class Size>
static void gather(uint8_t* __restrict target, const uint8_t* source, const Rows rows, Size size) {
  if (rows.validity) {
    for (int64_t i = 0; i < rows.count; i++) {
      if (rows.has(i)) {
        memcpy(target + i * size, source + rows.numbers[i] * size, size);
      } else {
        memset(target + i * size, 0, size);
      }
    }
    return;
  }
  // Reading a column that fits the cache in its order is far quicker than missing it at random.
  int64_t bytes = rows.length * size;
  if (!rows.mask && bytes <= 1 << 20 && bytes <= 64 * rows.count) {
    for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(source + at, 0, 2);
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < rows.count; i++) {
    CHECK(0 <= rows.numbers[i] && rows.numbers[i] < rows.length);
    memcpy(target + i * size, source + rows.numbers[i] * size, size);
  }
}

template <class Visit>
static void with_size(int size, Visit visit) {
  switch (size) {
    case 1: return visit(std::integral_constant<int, 1>());
    case 2: return visit(std::integral_constant<int, 2>());
    case 4: return visit(std::integral_constant<int, 4>());
    case 8: return visit(std::integral_constant<int, 8>());
    case 16: return visit(std::integral_constant<int, 16>());
    default: return visit(size);
  }
}

// Calls `visit(i, start, size)` for each of `rows` of a TEXT or CODES column.
template <class Visit>
inline void for_each_text(const View& source, const Rows rows, Visit visit) {
  const int32_t *data = source.values<int32_t>(), *entries = source.entries;
  for (int64_t i = 0; i < rows.count; i++) {
    if (!rows.has(i)) {
      visit(i, 0, 0);
      continue;
    }
    const int32_t* ends = data + (rows.numbers ? rows.numbers[i] : i);
    if (entries) ends = entries + *ends;
    visit(i, ends[0], ends[1] - ends[0]);
  }
}

static int64_t text_size(const View& source, const Rows& rows) {
  if (!rows.count) return 0;
  if (source.kind == TEXT && !rows.numbers) {
    return source.values<int32_t>()[rows.count] - source.values<int32_t>()[0];
  }
  int64_t total = 0;
  for_each_text(source, rows, [&](int64_t, int32_t, int32_t size) { total += size; });
  return total;
}

// A short text is copied as so many bytes, so targets and dictionaries have them to spare.
constexpr int TEXT_SLACK = 16;

static void append_text(const View& target, int64_t at, const View& source, const Rows rows) {
  int32_t* __restrict ends = target.values<int32_t>() + at;
  uint8_t* __restrict to = const_cast<uint8_t*>(target.text);
  const uint8_t* text = source.text;
  const int32_t* given = source.values<int32_t>();
  int32_t done = ends[0];
  if (source.kind == TEXT && !rows.numbers) {
    if (text) memcpy(to + done, text + given[0], given[rows.count] - given[0]);
    for (int64_t i = 1, shift = done - given[0]; i <= rows.count; i++) ends[i] = given[i] + shift;
    return;
  }
  int32_t last_safe = source.kind == CODES ? std::numeric_limits<int32_t>::max()
                      : rows.length        ? given[rows.length] - TEXT_SLACK
                                           : -1;
  for_each_text(source, rows, [&](int64_t i, int32_t start, int32_t size) {
    if (size <= TEXT_SLACK && start <= last_safe) {
      memcpy(to + done, text + start, TEXT_SLACK);
    } else if (size) {
      memcpy(to + done, text + start, size);
    }
    ends[i + 1] = done += size;
  });
}

// Writes rows of `source` to `target` from its row `at` on. It skips a buffer that is null there.
static void append(const View& target, int64_t at, const View& source, const Rows& rows) {
  if (!rows.count) return;
  if (target.validity) append_bits(target.validity, at, source.validity, source.offset, rows);
  if (!target.data) return;
  if (target.kind == TEXT) return append_text(target, at, source, rows);
  if (target.bits == 1) return append_bits(target.data, at, source.data, source.offset, rows);
  int size = target.bits / 8;
  uint8_t* to = const_cast<uint8_t*>(target.data) + at * size;
  const uint8_t* from = source.data + source.offset * size;
  if (rows.numbers) {
    with_size(size, [&](auto known) { gather(to, from, rows, known); });
  } else {
    memcpy(to, from, rows.count * size);
  }
}

// For each TEXT target, the bytes of its rows in all the sources.
static void measure(const View* targets, const int64_t* columns, int64_t width,
                    const std::vector<Source>& sources, int64_t* sizes, int threads) {
  in_parallel(width, threads, [&](int64_t first, int64_t stop) {
    for (int64_t i = first; i < stop; i++) {
      if (targets[columns[i]].kind != TEXT) continue;
      for (auto& each : sources) sizes[i] += text_size(each.views[columns[i]], each.rows);
    }
  });
}

// Fills these columns of `targets` with their rows in each source in turn.
static void fill(const View* targets, const int64_t* columns, int64_t width,
                 const std::vector<Source>& sources, int threads) {
  in_parallel(width, threads, [&](int64_t first, int64_t stop) {
    for (int64_t i = first; i < stop; i++) {
      int64_t done = 0;
      for (auto& each : sources) {
        append(targets[columns[i]], done, each.views[columns[i]], each.rows);
        done += each.rows.count;
      }
    }
  });
}

static int32_t longest_text(const View& view, int64_t length) {
  if (view.kind == CODES) return view.longest;
  const int32_t* ends = view.values<int32_t>();
  return vectorized([=](auto) {
    int32_t longest = 0;
    for (int64_t i = 0; i < length; i++) longest = std::max(longest, ends[i + 1] - ends[i]);
    return longest;
  });
}

static void add_text_sizes(const View& view, int64_t length, int64_t* sizes) {
  for_each_text(view, Rows{length}, [=](int64_t i, int32_t, int32_t size) { sizes[i] += size; });
}

// Gives each column of floats that has a NaN a bitmap in `room`, in which those rows are NULL.
static void mark_nans(View* views, int64_t width, int64_t length, uint64_t* room, int threads) {
  auto mark = [=](auto* values, uint64_t* words) {
    return vectorized([=](auto) {
      uint64_t missing = 0;
      for (int64_t row = 0; row < length; row += 64) {
        auto* own = values + row;
        words[row >> 6] = test_rows(length - row, [=](int i) { return own[i] == own[i]; });
        missing |= words[row >> 6] ^ first_bits(length - row);
      }
      return missing != 0;
    });
  };
  in_parallel(width, threads, [=](int64_t first, int64_t stop) {
    for (int64_t i = first; i < stop; i++) {
      View& view = views[i];
      uint64_t* words = room + i * words_for(length);
      if (view.kind == FLOAT ? mark(view.values<float>(), words) : mark(view.values<double>(), words)) {
        view.data += view.offset * view.bits / 8;
        view.validity = (const uint8_t*)words, view.offset = 0;
      }
    }
  });
}

// Writes NaN under each NULL of columns of floats.
static void write_nans(const View* views, int64_t width, int64_t length, int threads) {
  in_parallel(width, threads, [=](int64_t first, int64_t stop) {
    for (const View* view = views + first; view < views + stop; view++) {
      for (int64_t row = 0; view->validity && row < length; row += 64) {
        uint64_t valid = read_bits(view->validity, view->offset + row, length - row);
        for_each_bit(valid ^ first_bits(length - row), [=](int i) {
          if (view->kind == FLOAT) {
            view->values<float>()[row + i] = std::numeric_limits<float>::quiet_NaN();
          } else {
            view->values<double>()[row + i] = std::numeric_limits<double>::quiet_NaN();
          }
        });
      }
    }
  });
}

}  // namespace dfschema
