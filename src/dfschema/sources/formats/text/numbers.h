// Reads the cells that programs write: plain numbers and booleans.
#pragma once

#include <array>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string_view>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "fields.h"

namespace dfschema {

// Cells of one form could all be read in the same ways. `_cells.pyx` has an example of each.
enum Form {
  WHOLE, WHOLE_TRIPLE, WHOLE_UNLISTED, WHOLE_EXPONENT,
  POINT, POINT_THOUSANDS, POINT_EXPONENT,
  COMMA, COMMA_THOUSANDS, COMMA_EXPONENT, PAIR, PAIR_TENTHS, PAIR_THOUSANDS, PAIR_TRIPLES,
  LONG, NOT_FINITE, INFINITE, TRUTH, MARKED, QUOTED, FORMS,
};

struct Number {
  uint32_t forms;
  int digits, scale;  // Before the decimal mark, and after it.
  union {
    int64_t whole;  // If `is_whole`.
    double value;
  };
  bool is_whole;
};

constexpr double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

constexpr uint64_t UNITS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

struct Digits {
  uint64_t value, count;  // The value is arbitrary if there are none.
};

// Up to eight digits, with no branch to guess.
inline Digits digits_at(const uint8_t* at) {
  uint64_t word;
  memcpy(&word, at, 8);
  word ^= 0x3030303030303030;
  uint64_t others = (word | (word + 0x7676767676767676)) & 0x8080808080808080;
  uint64_t bits = (__builtin_ctzll(others >> 7 | uint64_t(1) << 63) + 1) & ~7;
  word <<= -bits & 63;
  word = (word * 2561 >> 8) & 0x00FF00FF00FF00FF;
  word = (word * 6553601 >> 16) & 0x0000FFFF0000FFFF;
  return {word * 42949672960001 >> 32, bits >> 3};
}

// Appends the digits at `at` to `value`, which wraps round.
inline const uint8_t* pass_digits(const uint8_t* at, uint64_t& value) {
  for (Digits next{0, 8}; next.count == 8 && (next = digits_at(at)).count; at += next.count) {
    value = value * UNITS[next.count] + next.value;
  }
  return at;
}

inline uint32_t whole_form(bool is_listed, int digits) {
  return is_listed ? (digits == 3 ? 1u << WHOLE_TRIPLE : 1u << WHOLE) : 1u << WHOLE_UNLISTED;
}

constexpr auto POWERS_OF_FIVE = [] {
  std::array<uint64_t, 28> powers{1};
  for (size_t i = 1; i < powers.size(); i++) powers[i] = 5 * powers[i - 1];
  return powers;
}();

// Sets `value` to the double nearest to `units` / 10^`scale`, and tells whether it prints to `scale`
// places with the same digits. If not, two amounts may share it.
inline bool divide_exactly(uint64_t units, int scale, double& value) {
  if (!units) return value = 0, true;
  int spare = __builtin_clzll(units), divisor_spare = __builtin_clzll(POWERS_OF_FIVE[scale]);
  uint64_t divisor = POWERS_OF_FIVE[scale] << divisor_spare;
  unsigned __int128 dividend = (unsigned __int128)units << (spare + 62);
  uint64_t quotient = dividend / divisor;
  // It has at least 62 bits, so its last one can stand for the remainder when it is rounded to 53.
  double rounded = int64_t(quotient | (uint64_t(dividend) != quotient * divisor));
  uint64_t bits = uint64_t(1023 + divisor_spare - spare - 62 - scale) << 52;
  memcpy(&value, &bits, 8);
  value *= rounded;
  __int128 error = (unsigned __int128)uint64_t(rounded) * divisor - dividend;
  return (error < 0 ? -error : error) + (units & 1) <= __int128(1) << (spare + 61);
}

// The library's reading of the digits from `first` to `stop`, which have a mark after `digits` or none.
static bool read_exactly(const uint8_t* first, const uint8_t* stop, int digits, bool is_small, double& value) {
  char text[65] = {};
  if (stop - first > 64) return false;
  std::copy(first, stop, text);
  if (first + digits < stop && text[digits] == ',') text[digits] = '.';
  value = 0;  // What is too small for a double. What is too large is taken for a code, such as 12e4567.
#ifdef __cpp_lib_to_chars
  return std::from_chars(text, text + (stop - first), value).ec == std::errc() || is_small;
#else  // Apple's library has it only for integers.
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  errno = 0;
  value = strtod_l(text, nullptr, plain);
  return !errno || (value && std::isfinite(value)) || is_small;
#endif
}

static const uint8_t* read_word(const uint8_t* at, const uint8_t* first, Number& number) {
  auto is = [&](std::string_view word) { return !memcmp(first, word.data(), word.size()); };
  auto folds_to = [&](std::string_view word) {
    return at == first && std::equal(word.begin(), word.end(), at, [](char a, uint8_t b) { return a == (b | 32); });
  };
  number = {1u << NOT_FINITE};
  number.value = at == first ? INFINITY : -INFINITY;
  if (is("Infinity") || is("infinity")) return number.forms = 1u << INFINITE, first + 8;
  if (is("inf") || is("Inf")) return first + 3;
  if (is("NaN") || is("nan")) return number.value = NAN, first + 3;
  number.forms = 1u << TRUTH, number.whole = folds_to("true");
  return number.whole ? at + 4 : folds_to("false") ? at + 5 : nullptr;
}

// The end of the number or the boolean at `at`, or null if it has no plain one. A decimal mark is a
// point, or `comma`.
inline const uint8_t* read_number(const uint8_t* at, uint8_t comma, Number& number) {
  bool is_negative = *at == '-';
  const uint8_t* first = at + is_negative;
  uint64_t units = 0;
  const uint8_t* next = pass_digits(first, units);
  int64_t digits = next - first, scale = 0;
  if (!digits) return read_word(at, first, number);
  bool is_zero = *first == '0', is_listed = !(is_negative | is_zero);
  if (digits > 18 || is_zero & (digits > 1)) return nullptr;
  number.digits = digits, number.scale = 0;
  uint8_t mark = *next;
  if (mark == '.' || mark == comma) {
    const uint8_t* fraction = next + 1;
    next = pass_digits(fraction, units);
    number.scale = scale = std::min<int64_t>(next - fraction, 99);
    if (!scale) return nullptr;
  }
  bool has_exponent = (*next | 32) == 'e';
  number.is_whole = !scale && !has_exponent;
  if (number.is_whole) {
    number.whole = is_negative ? -units : units;
    number.forms = whole_form(is_listed, digits) | (digits > 15) << LONG;
    return next;
  }
  bool is_grouped = (scale == 3) & (digits <= 3) & !is_zero;
  Form form = Form((mark == '.' ? POINT : COMMA) + is_grouped);
  if (mark != '.' && is_listed && digits <= std::min<int64_t>(scale, 3) && first[digits + 1] != '0') {
    form = is_grouped ? (digits == 3 ? PAIR_TRIPLES : PAIR_THOUSANDS) : scale == 1 ? PAIR_TENTHS : PAIR;
  }
  number.forms = 1u << form;
  if (has_exponent) {
    bool is_small = next[1] == '-';
    const uint8_t* power = next + 1 + (is_small || next[1] == '+');
    if ((next = pass_digits(power, units)) == power) return nullptr;
    number.forms = 1u << (!scale ? WHOLE_EXPONENT : mark == '.' ? POINT_EXPONENT : COMMA_EXPONENT);
    if (!read_exactly(first, next, digits, is_small, number.value)) return nullptr;
  } else if (digits + scale <= 15) {
    number.value = int64_t(units) / POWERS_OF_TEN[scale];  // Both are exact, so this rounds once.
  } else {
    const uint8_t* leading = first;
    while (leading < next && (*leading == '0' || *leading == mark)) leading++;
    if (next - leading > 19 || scale > 27) return nullptr;
    bool is_long = !divide_exactly(units, scale, number.value) || (!is_zero && digits + scale > 17);
    number.forms |= is_long << LONG;
  }
  number.value = is_negative ? -number.value : number.value;
  return next;
}

}  // namespace dfschema
