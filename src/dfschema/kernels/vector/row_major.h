// Sums the floats of a row-major matrix where they lie. The totals have the bits that `reduce.h` gives.
#pragma once

#include "reduce.h"

namespace dfschema {

template <class T>
struct RowMajor {
  const T* values;
  int64_t length, width, stride;  // The stride counts values.

  const T* row(int64_t i) const { return values + i * stride; }
};

// So many columns of sixteen lanes and their magnitudes fit the second cache.
constexpr int64_t SUMMED_COLUMNS = 512;

// As `FloatSum::add_piece` for each column. Lane `i` has every sixteenth row from row `i` on.
template <class T>
static void add_piece(RowMajor<T> piece, double* totals, double* room) {
  const int64_t width = piece.width, whole = piece.length & ~15;
  double *sums = room, *sizes = room + 16 * width;
  std::fill_n(room, 32 * width, 0.0);
  vectorized([=](auto) {
    for (int lane = 0; lane < 16; lane++) {
      double *__restrict sum = sums + lane * width, *__restrict size = sizes + lane * width;
      auto add = [=](int64_t row, auto count) {
        const T* __restrict x = piece.row(row);
        for (int64_t i = 0; i < width; i++) {
          double own = sum[i], magnitude = size[i];
          for (int k = 0; k < count; k++) {
            double value = x[16 * k * piece.stride + i];
            own += value, magnitude += std::fabs(value);
          }
          sum[i] = own, size[i] = magnitude;
        }
      };
      int64_t row = lane;
      for (; row + 48 < whole; row += 64) add(row, std::integral_constant<int, 4>());
      for (; row < whole; row += 16) add(row, std::integral_constant<int, 1>());
    }
    for (int64_t half = 8 * width; half >= width; half /= 2) {
      for (int64_t i = 0; i < half; i++) sums[i] += sums[i + half], sizes[i] += sizes[i + half];
    }
    for (int64_t row = whole; row < piece.length; row++) {
      for (int64_t i = 0; i < width; i++) sums[i] += piece.row(row)[i];
    }
  });
  for (int64_t i = 0; i < width; i++) {
    if (lanes_agree(sums[i], sizes[i])) totals[i] += sums[i];
    else for (int64_t row = 0; row < piece.length; row++) totals[i] += piece.row(row)[i];
  }
}

// `totals` starts as zeros, and gets one for each column. It has `LONG_RUN` rows or more.
template <class T>
static void sum_columns(RowMajor<T> matrix, double* totals) {
  std::vector<double> room(32 * std::min(matrix.width, SUMMED_COLUMNS));
  for (int64_t first = 0; first < matrix.width; first += SUMMED_COLUMNS) {
    for (int64_t start = 0; start < matrix.length; start += REDUCED_ROWS) {
      RowMajor<T> piece{matrix.row(start) + first, std::min<int64_t>(REDUCED_ROWS, matrix.length - start),
                        std::min(SUMMED_COLUMNS, matrix.width - first), matrix.stride};
      add_piece(piece, totals + first, room.data());
    }
  }
}

// `totals` gets a column of row sums for every `period` columns. Eight rows go at once, since
// each addition must wait for the one before.
template <class T>
static void sum_rows(RowMajor<T> matrix, int64_t period, double* totals) {
  auto add = [=](int64_t row, auto count) {
    for (int64_t first = 0; first < matrix.width; first += period) {
      double sums[count] = {};
      for (int64_t i = first, stop = std::min(first + period, matrix.width); i < stop; i++) {
        for (int k = 0; k < count; k++) sums[k] += matrix.row(row + k)[i];
      }
      std::copy_n(sums, int(count), totals + first / period * matrix.length + row);
    }
  };
  int64_t row = 0;
  for (; row + 8 <= matrix.length; row += 8) add(row, std::integral_constant<int, 8>());
  for (; row < matrix.length; row++) add(row, std::integral_constant<int, 1>());
}

}  // namespace dfschema
