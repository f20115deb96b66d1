// Prints numbers. Each function gives the end of its text, and may spoil `PRINT_SLACK` bytes after that.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace dfschema {

constexpr int PRINT_SLACK = 48;
constexpr uint64_t ZEROS = 0x3030303030303030;

// The eight digits of a number below 10 ** 8, as bytes from 0 to 9 in the order of text.
inline uint64_t eight_digits(uint64_t value) {
  uint64_t fours = value / 10000 | value % 10000 << 32;
  uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
  uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
  return tens | (twos - 10 * tens) << 8;
}

inline uint8_t* put(uint8_t* to, uint64_t digits, int count) {
  digits |= ZEROS;
  memcpy(to, &digits, 8);
  return to + count;
}

// The digits of each number below a thousand, and in the last byte how many they are.
struct SmallNumbers {
  uint8_t of[1000][4] = {};
  constexpr SmallNumbers() {
    for (int i = 0; i < 1000; i++) {
      of[i][3] = 1 + (i > 9) + (i > 99);
      for (int at = of[i][3], rest = i; at--; rest /= 10) of[i][at] = '0' + rest % 10;
    }
  }
};

inline uint8_t* print_unsigned(uint8_t* to, uint64_t value) {
  static constexpr SmallNumbers SMALL;
  if (value < 1000) return memcpy(to, SMALL.of[value], 4), to + SMALL.of[value][3];
  if (value >= 100000000) return (uint8_t*)std::to_chars((char*)to, (char*)to + 20, value).ptr;
  uint64_t digits = eight_digits(value);
  int zeros = __builtin_ctzll(digits | uint64_t(1) << 56) >> 3;
  return put(to, digits >> 8 * zeros, 8 - zeros);
}

template <class T>
inline uint8_t* print_integer(uint8_t* to, T value) {
  *to = '-';
  return print_unsigned(to + (value < 0), value < 0 ? -uint64_t(value) : value);
}

// `units / 10 ** scale`, with no more than 17 digits.
struct Decimal {
  uint64_t units;
  int scale;
};

struct PowersOfFive {
  uint64_t of[28] = {1};
  constexpr PowersOfFive() {
    for (int i = 1; i < 28; i++) of[i] = 5 * of[i - 1];
  }
};

template <class T>
__attribute__((noinline)) static Decimal shortest_by_library(T value) {
  char text[32] = {}, *at = text;
  std::to_chars(text, text + 31, value, std::chars_format::scientific);
  Decimal found{0, -1};
  for (; *at != 'e'; at++) {
    if (*at != '.') found = {10 * found.units + *at - '0', found.scale + 1};
  }
  return {found.units, found.scale - atoi(at + 1)};
}

// The fewest digits that read back as a positive value, by the idea of Giulietti's Schubfach. Scaled so
// that the gap to the next value is from 1 to 10, at most one multiple of ten reads back. Failing that,
// the nearest whole number does. For values of everyday size, 128 bits make this exact.
template <class T>
inline Decimal shortest(T value) {
  using Wide = unsigned __int128;
  static constexpr PowersOfFive FIVES;
  constexpr int STORED = std::numeric_limits<T>::digits - 1;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(T));
  uint64_t fraction = bits & ((uint64_t(1) << STORED) - 1), whole = fraction | uint64_t(1) << STORED;
  int halvings = std::numeric_limits<T>::max_exponent - 1 + STORED - int(bits >> STORED);
  if (halvings < 1 || halvings > 88) return shortest_by_library(value);
  int scale = (halvings * 315653 >> 20) + 1, shift = halvings - scale + 1;
  uint64_t half_gap = FIVES.of[scale], unit = uint64_t(1) << shift;
  Wide exact = Wide(2 * whole) * half_gap;
  uint64_t floor = exact >> shift, rest = uint64_t(exact) & (unit - 1), last = floor % 10;
  Wide below = Wide(last) * unit + rest, above = Wide(10) * unit - below;
  // Under a power of two the gap is narrower.
  if (!fraction && below) return shortest_by_library(value);
  uint64_t reach = half_gap - (whole & 1), nearest = floor + (2 * rest + (floor & 1) > unit);
  return {below <= reach ? floor - last : above <= reach ? floor - last + 10 : nearest, scale};
}

// Most measurements have at most eight digits, which fit a register. Null for any other value.
inline uint8_t* print_short(uint8_t* to, double value) {
  static constexpr double UNITS[] = {1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1};
  if (!(1e-4 <= value && value < 1e7)) return nullptr;
  int whole = 1 + (value >= 10) + (value >= 100);
  while (whole < 7 && value * UNITS[whole] >= 1e8) whole++;
  int64_t units = value * UNITS[whole] + 0.5;
  if (units >= 100000000 || units / UNITS[whole] != value) return nullptr;
  uint64_t digits = eight_digits(units), fraction = digits >> 8 * whole;
  *put(to, digits, whole) = '.';
  return put(to + whole + 1, fraction, 8 - (__builtin_clzll(fraction | 1) >> 3));
}

// A finite value, laid out as Python's `repr` does.
template <class T>
inline uint8_t* print_float(uint8_t* to, T value) {
  *to = '-';
  to += std::signbit(value);
  if (value == 0) return memcpy(to, "0.0", 4), to + 3;
  if (uint8_t* end = sizeof(T) == 8 ? print_short(to, std::fabs(value)) : nullptr) return end;
  auto [units, scale] = shortest(std::fabs(value));
  uint64_t top = units / 10000000000000000, middle = eight_digits(units / 100000000 % 100000000);
  uint64_t low = eight_digits(units % 100000000);
  // Seventeen digits, with zeros before and after them.
  uint8_t padded[64], *digits = padded + 8;
  memset(padded, '0', sizeof(padded));
  digits[0] += top, put(put(digits + 1, middle, 8), low, 8);
  int first = top ? 0 : middle ? 1 + (__builtin_ctzll(middle) >> 3) : 9 + (__builtin_ctzll(low) >> 3);
  int stop = low ? 17 - (__builtin_clzll(low) >> 3) : middle ? 9 - (__builtin_clzll(middle) >> 3) : 1;
  int point = 17 - scale, exponent = point - first - 1;
  bool is_fixed = -4 <= exponent && exponent < 16;
  if (is_fixed) first = std::min(first, point - 1), stop = std::max(stop, point + 1);
  else point = first + 1;
  memcpy(to, digits + first, 16);
  to += point - first;
  *to = '.';
  memcpy(to + 1, digits + point, 24);
  to += stop - point + (stop > point);
  if (is_fixed) return to;
  memcpy(to, exponent < 0 ? "e-0" : "e+0", 4);
  return print_unsigned(to + 2 + (std::abs(exponent) < 10), std::abs(exponent));
}

}  // namespace dfschema
