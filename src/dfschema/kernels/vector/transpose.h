// Turns lines of values into columns: the rows of a matrix, or other columns.
#pragma once

#include "view.h"

namespace dfschema {

// So many targets are filled together.
constexpr int64_t BAND = 1024;

// Turns as many lines as a 16-byte register has values, from their byte `start` on.
template <class T>
inline void transpose_square(T* const* targets, int64_t row, const uint8_t* const* lines, int64_t start) {
  constexpr int N = 16 / sizeof(T);
  typedef T Vector __attribute__((vector_size(16)));
  Vector rows[N], column;
  for (int i = 0; i < N; i++) memcpy(&rows[i], lines[i] + start, 16);
  for (int c = 0; c < N; c++) {
    for (int i = 0; i < N; i++) column[i] = rows[i][c];
    memcpy(targets[c] + row, &column, 16);
  }
}

// Row `r` of target `i` is the value at `line(r) + starts[i]`. It goes along eight lines at once,
// which is as many as the prefetcher follows.
template <class T, class Line>
static void transpose_as(const View* targets, Line line, const int64_t* starts, int64_t width,
                         int64_t first, int64_t stop) {
  constexpr int N = 16 / sizeof(T), TILE = 8;
  T* columns[BAND];
  for (int64_t i = 0; i < width; i++) columns[i] = targets[i].values<T>();
  bool is_dense = sizeof(T) >= 4;
  for (int64_t i = 1; i < width; i++) is_dense &= starts[i] == starts[i - 1] + int64_t(sizeof(T));
  for (int64_t row = first; row < stop; row += TILE) {
    int64_t count = std::min<int64_t>(TILE, stop - row), column = 0;
    const uint8_t* lines[TILE];
    for (int64_t i = 0; i < count; i++) lines[i] = line(row + i);
    if constexpr (sizeof(T) >= 4) {
      for (; is_dense && count == TILE && column + N <= width; column += N) {
        for (int i = 0; i < TILE; i += N) {
          transpose_square<T>(columns + column, row + i, lines + i, starts[column]);
        }
      }
    }
    for (; column < width; column++) {
      T* to = columns[column] + row;
#pragma GCC unroll 8
      for (int64_t i = 0; i < count; i++) memcpy(to + i, lines[i] + starts[column], sizeof(T));
    }
  }
}

template <class Line>
static void transpose_lines(const View* targets, Line line, const int64_t* starts, int64_t width,
                            int64_t length, int threads) {
  int bits = targets[0].bits;
  auto turn = bits == 64   ? transpose_as<uint64_t, Line>
              : bits == 32 ? transpose_as<uint32_t, Line>
              : bits == 16 ? transpose_as<uint16_t, Line>
                           : transpose_as<uint8_t, Line>;
  in_parallel(words_for(length), threads, [=](int64_t first, int64_t stop) {
    for (int64_t at = 0; at < width; at += BAND) {
      turn(targets + at, line, starts + at, std::min(BAND, width - at), 64 * first,
           std::min(64 * stop, length));
    }
  });
}

// Fills `targets` from columns of a matrix that start at `base + starts[i]`, and have a value every
// `stride` bytes.
static void transpose(const View* targets, const uint8_t* base, const int64_t* starts, int64_t width,
                      int64_t stride, int64_t length, int threads) {
  auto line = [=](int64_t row) { return base + row * stride; };
  transpose_lines(targets, line, starts, width, length, threads);
}

// Fills `width` targets of `length` rows from `length` sources. Their bitmaps, if any, are all ones.
static void transpose_views(const View* targets, const View* sources, int64_t width, int64_t length,
                            int threads) {
  int64_t size = targets[0].bits / 8;
  std::vector<int64_t> starts(width);
  for (int64_t i = 0; i < width; i++) starts[i] = i * size;
  auto line = [=](int64_t row) { return sources[row].data + sources[row].offset * size; };
  transpose_lines(targets, line, starts.data(), width, length, threads);
  for (int64_t row = 0; row < length; row++) {
    const View& source = sources[row];
    for (int64_t first = 0; source.validity && first < width; first += 64) {
      uint64_t valid = read_bits(source.validity, source.offset + first, width - first);
      for_each_bit(valid ^ first_bits(width - first), [=](int i) {
        const_cast<uint8_t*>(targets[first + i].validity)[row >> 3] &= ~(1 << (row & 7));
      });
    }
  }
}

}  // namespace dfschema
