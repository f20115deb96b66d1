// Evaluates an element-wise expression over pieces of a column that fit the first cache.
//
// A piece is a multiple of 64 rows, so no loop has a remainder. The last rows of a column are copied
// and padded. A NULL is computed like any value, and its bit says that it does not count.
#pragma once

#include <cmath>
#include <limits>
#include <new>

#include "view.h"

namespace dfschema {

enum Op {
  LOAD, CAST, WITHIN, ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, ABS, SQRT, EXP, LN, LOG2, LOG10, POWER,
  LOG1P, EXPM1, EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, NOT, AND, OR, IS_NULL,
  IS_NOT_NULL, CHOOSE, NULL_IF, IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM,
};

// Register `to` gets `op` of the registers `a`, `b` and `c`. For LOAD, `a` numbers an input.
struct Step {
  int32_t op, kind, result_kind, to, a, b, c;
};

// With one column it serves every column of the result, and with one row every row.
struct Operand {
  const View* views;
  bool has_one_column, has_one_row;
};

constexpr int PIECE = 512, PIECE_WORDS = PIECE / 64;

struct alignas(64) Piece {
  uint64_t room[PIECE];
  uint64_t valid[PIECE_WORDS];
  const void* values;    // In `room`, in an input or in the result. Booleans are bits.
  const View* constant;  // What `room` is filled with, if that can serve again.

  template <class T>
  const T* as() const {
    return static_cast<const T*>(values);
  }
};

// Sets each `to[i]` to `value(i)`.
template <class T, class Value>
static void compute(T* to, int words, Value value) {
  vectorized([=](auto) {
    T* __restrict own = to;
#pragma GCC ivdep
    for (size_t i = 0; i < 64 * size_t(words); i++) own[i] = value(i);
  });
}

// The same, where `value(i, failed)` may set bits of `failed`. Whether none did.
template <class Flag, class T, class Value>
static bool compute_checked(T* to, int words, Value value) {
  return vectorized([=](auto) {
    T* __restrict own = to;
    Flag failed = 0;
#pragma GCC ivdep
    for (size_t i = 0; i < 64 * size_t(words); i++) own[i] = value(i, failed);
    return !failed;
  });
}

template <class T>
static bool arithmetic(Op op, T* to, const T* a, const T* b, int words) {
  auto with_operator = [&](auto visit) {
    if (op == ADD) return visit([](auto x, auto y) { return x + y; });
    if (op == SUBTRACT) return visit([](auto x, auto y) { return x - y; });
    return visit([](auto x, auto y) { return x * y; });
  };
  if constexpr (std::is_floating_point_v<T>) {
    auto each = [&](auto f) { compute(to, words, [=](size_t i) { return f(a[i], b[i]); }); };
    if (op == DIVIDE) each([](T x, T y) { return x / y; });
    else if (op == NEGATE) each([](T x, T) { return -x; });
    else if (op == ABS) each([](T x, T) { return std::fabs(x); });
    else with_operator(each);
    return true;
  } else {
    using Bits = std::make_unsigned_t<T>;
    if (op == NEGATE || op == ABS) {
      bool negates = op == NEGATE;
      return compute_checked<Bits>(to, words, [=](size_t i, Bits& failed) {
        T negated = T(-Bits(a[i]));
        failed |= std::is_signed_v<T> ? Bits(T(a[i] & negated) < 0) : Bits(negates & (a[i] != 0));
        return negates | (a[i] < 0) ? negated : a[i];
      });
    }
    if constexpr (sizeof(T) < 8) {
      // An unsigned product may need every bit of the wider type, and a difference wraps round.
      using Signed = std::conditional_t<sizeof(T) < 4, int32_t, int64_t>;
      using Wider = std::conditional_t<std::is_signed_v<T>, Signed, std::make_unsigned_t<Signed>>;
      return with_operator([&](auto f) {
        return compute_checked<Wider>(to, words, [=](size_t i, Wider& failed) {
          Wider exact = f(Wider(a[i]), Wider(b[i]));
          failed |= exact ^ Wider(T(exact));
          return T(exact);
        });
      });
    } else if (op == MULTIPLY) {
      return compute_checked<bool>(to, words, [=](size_t i, bool& failed) {
        T product;
        failed |= __builtin_mul_overflow(a[i], b[i], &product);
        return product;
      });
    } else {
      // A difference overflows if adding `b` back to it does.
      bool adds = op == ADD;
      return compute_checked<Bits>(to, words, [=](size_t i, Bits& failed) {
        Bits y = b[i], x = adds ? Bits(a[i]) : Bits(a[i]) - y, sum = x + y;
        failed |= std::is_signed_v<T> ? ((x ^ sum) & (y ^ sum)) >> 63 : Bits(sum < x);
        return T(adds ? sum : x);
      });
    }
  }
}

// NaN equals itself, and is the greatest float.
template <class T>
static void compare(Op op, uint64_t* to, const T* a, const T* b, int words) {
  if (op == GREATER || op == LESS_EQUAL) std::swap(a, b);
  uint64_t flip = op == NOT_EQUAL || op == LESS_EQUAL || op == GREATER_EQUAL ? ALL : 0;
  auto each = [=](auto test) {
    vectorized([=](auto) {
      for (int word = 0; word < words; word++) {
        const T *x = a + 64 * word, *y = b + 64 * word;
        to[word] = flip ^ test_rows(64, [=](int i) { return test(x[i], y[i]); });
      }
    });
  };
  if (op == EQUAL || op == NOT_EQUAL || op >= NULL_IF) {
    each([](T x, T y) { return (x == y) | ((x != x) & (y != y)); });
  } else {
    each([](T x, T y) { return !(x >= y) & (x == x); });
  }
}

template <class T>
static void choose(T* to, const uint64_t* chosen, const T* a, const T* b, int words) {
  alignas(64) uint8_t room[PIECE];
  uint8_t* flags = room;
  for (int word = 0; word < words; word++) unpack(chosen[word], flags + 64 * word);
  compute(to, words, [=](size_t i) { return T(b[i] ^ ((a[i] ^ b[i]) & -T(flags[i]))); });
}

template <class Visit>
static void with_unsigned_type(Kind kind, Visit visit) {
  with_number_type(kind, [&](auto value) {
    constexpr int size = sizeof(value);
    using Small = std::conditional_t<size == 1, uint8_t, uint16_t>;
    using Large = std::conditional_t<size == 4, uint32_t, uint64_t>;
    visit(std::conditional_t<(size < 4), Small, Large>());
  });
}

// To a float, which may round, or to an integer that holds every value of the kind.
static void cast(Kind kind, Kind result_kind, void* to, const void* values, int words) {
  alignas(64) uint8_t flags[PIECE];
  if (kind == BOOL) {
    for (int word = 0; word < words; word++) unpack(((uint64_t*)values)[word], flags + 64 * word);
    kind = UINT8, values = flags;
  }
  with_number_type(kind, [&](auto value) {
    using From = decltype(value);
    const From* from = static_cast<const From*>(values);
    auto convert = [&](auto result) {
      using To = decltype(result);
      if constexpr (std::is_floating_point_v<To> ||
                    (std::is_integral_v<From> && sizeof(To) >= sizeof(From))) {
        compute(static_cast<To*>(to), words, [=](size_t i) { return To(from[i]); });
      }
    };
    if (result_kind == FLOAT) convert(float());
    else if (result_kind == DOUBLE) convert(double());
    else with_unsigned_type(result_kind, convert);
  });
}

static void call_library(Op op, double* to, const double* a, const double* b, int words) {
  if (op == SQRT) return compute(to, words, [=](size_t i) { return std::sqrt(a[i]); });
  double (*function)(double) = ::log;
  if (op == EXP) function = ::exp;
  if (op == LOG2) function = ::log2;
  if (op == LOG10) function = ::log10;
  if (op == LOG1P) function = ::log1p;
  if (op == EXPM1) function = ::expm1;
  for (int i = 0; i < 64 * words; i++) {
    to[i] = op != POWER ? function(a[i]) : b[i] == 2 ? a[i] * a[i] : std::pow(a[i], b[i]);
  }
}

// A decimal is computed in one word, so it fails to load unless it fits one.
static bool load(Piece& piece, const View& view, bool is_constant, int64_t row, int count) {
  if (is_constant && piece.constant == &view) return true;
  piece.constant = is_constant ? &view : nullptr;
  if (is_constant) row = 0, count = 1;
  int padded = is_constant ? PIECE : 64 * words_for(count);
  auto read = [&](const uint8_t* bitmap, uint64_t* words) {
    read_words(bitmap, view.offset + row, count, words);
    if (is_constant) std::fill_n(words, PIECE_WORDS, -words[0]);
  };
  read(view.validity, piece.valid);
  piece.values = piece.room;
  if (view.kind == BOOL) {
    read(view.data, piece.room);
    return true;
  }
  uint64_t failed = 0;
  with_unsigned_type(view.kind == DECIMAL ? INT64 : view.kind, [&](auto value) {
    auto* room = reinterpret_cast<decltype(value)*>(piece.room);
    if (view.kind == DECIMAL) {
      const Wide* given = view.values<Wide>() + row;
      for (int i = 0; i < count; i++) {
        piece.room[i] = given[i].low;
        failed |= given[i].high + (given[i].low >> 63);
      }
    } else if (count == padded) {
      piece.values = view.values<decltype(value)>() + row;
    } else {
      memcpy(room, view.values<decltype(value)>() + row, count * sizeof(value));
    }
    if (count < padded) std::fill(room + count, room + padded, room[count - 1]);
  });
  return !failed;
}

// Writes the values to `to`. False if one overflows.
static bool execute(const Step& step, Piece* pieces, void* to, int words) {
  const Piece &a = pieces[step.a], &b = pieces[step.b], &c = pieces[step.c];
  Piece& result = pieces[step.to];
  Op op = Op(step.op);
  Kind kind = Kind(step.kind);
  uint64_t *bits = static_cast<uint64_t*>(to), *valid = result.valid;
  const uint64_t *x = a.as<uint64_t>(), *y = b.as<uint64_t>();
  result.values = to, result.constant = nullptr;
  for (int w = 0; w < PIECE_WORDS; w++) valid[w] = a.valid[w] & b.valid[w];
  bool fits = true;
  switch (op) {
    case CAST:
      cast(kind, Kind(step.result_kind), to, a.values, words);
      break;
    case WITHIN:  // `a`, whose magnitude must be less than `b`.
      return compute_checked<uint64_t>(bits, words, [=](size_t i, uint64_t& failed) {
        failed |= ((y[i] - 1 - x[i]) | (y[i] - 1 + x[i])) >> 63;
        return x[i];
      });
    case ADD: case SUBTRACT: case MULTIPLY: case DIVIDE: case NEGATE: case ABS:
      with_number_type(kind, [&](auto value) {
        using T = decltype(value);
        fits = arithmetic(op, static_cast<T*>(to), a.as<T>(), b.as<T>(), words);
      });
      break;
    case SQRT: case EXP: case LN: case LOG2: case LOG10: case POWER: case LOG1P: case EXPM1:
      call_library(op, static_cast<double*>(to), a.as<double>(), b.as<double>(), words);
      break;
    case NOT:
      for (int w = 0; w < words; w++) bits[w] = ~x[w];
      break;
    case AND: case OR:
      for (int w = 0; w < words; w++) {
        uint64_t flip = op == AND ? ALL : 0;
        valid[w] |= (a.valid[w] & (x[w] ^ flip)) | (b.valid[w] & (y[w] ^ flip));
        bits[w] = op == AND ? x[w] & y[w] : x[w] | y[w];
      }
      break;
    case IS_NULL: case IS_NOT_NULL:
      for (int w = 0; w < words; w++) bits[w] = op == IS_NULL ? ~valid[w] : valid[w], valid[w] = ALL;
      break;
    case CHOOSE: {  // `a` where `c` is true, and else `b`.
      uint64_t chosen[PIECE_WORDS];
      for (int w = 0; w < words; w++) {
        chosen[w] = c.as<uint64_t>()[w] & c.valid[w];
        valid[w] = (chosen[w] & a.valid[w]) | (~chosen[w] & b.valid[w]);
        if (kind == BOOL) bits[w] = (chosen[w] & x[w]) | (~chosen[w] & y[w]);
      }
      if (kind == BOOL) break;
      with_unsigned_type(kind, [&](auto value) {
        using T = decltype(value);
        choose(static_cast<T*>(to), chosen, a.as<T>(), b.as<T>(), words);
      });
      break;
    }
    default:
      with_number_type(kind, [&](auto value) {
        using T = decltype(value);
        compare(op, bits, a.as<T>(), b.as<T>(), words);
        for (int w = 0; op >= IS_DISTINCT_FROM && w < words; w++) {
          uint64_t same = (bits[w] & valid[w]) | ~(a.valid[w] | b.valid[w]);
          bits[w] = op == IS_DISTINCT_FROM ? ~same : same, valid[w] = ALL;
        }
        if (op != NULL_IF) return;
        for (int w = 0; w < words; w++) valid[w] = a.valid[w] & ~(bits[w] & valid[w]);
        memcpy(to, a.values, 64 * words * sizeof(T));
      });
  }
  return fits;
}

// Fills one column, and its bitmap, which it then drops if there is no NULL.
static bool run_column(const std::vector<Step>& steps, const std::vector<Operand>& inputs,
                       Piece* pieces, View& target, int64_t column, int64_t length) {
  uint64_t missing = 0;
  for (int64_t row = 0, count; row < length; row += count) {
    count = length - row < 64 ? length - row : std::min<int64_t>((length - row) & ~63, PIECE);
    int words = words_for(count);
    uint8_t* place = const_cast<uint8_t*>(target.data) + row * target.bits / 8;
    for (const Step& step : steps) {
      Piece& piece = pieces[step.to];
      if (step.op == LOAD) {
        const Operand& input = inputs[step.a];
        const View& view = input.views[input.has_one_column ? 0 : column];
        if (!load(piece, view, input.has_one_row, row, count)) return false;
        continue;
      }
      bool is_direct = &step == &steps.back() && count >= 64 && target.kind != DECIMAL;
      if (!execute(step, pieces, is_direct ? (void*)place : piece.room, words)) return false;
    }
    const Piece& result = pieces[steps.back().to];
    if (target.kind == DECIMAL) {
      const int64_t* units = result.as<int64_t>();
      for (int i = 0; i < count; i++) ((Wide*)place)[i] = Wide{uint64_t(units[i]), units[i] >> 63};
    } else if (result.values != place) {
      memcpy(place, result.values, (count * target.bits + 7) / 8);
    }
    for (int w = 0; w < words; w++) {
      ((uint64_t*)target.validity)[(row >> 6) + w] = result.valid[w];
      missing |= ~result.valid[w] & first_bits(count - 64 * w);
    }
  }
  if (!missing) target.validity = nullptr;
  return true;
}

// False if a value overflows, be it under a NULL or in a branch that is not taken.
static bool run(const std::vector<Step>& steps, const std::vector<Operand>& inputs, int registers,
                View* targets, int64_t width, int64_t length, int threads) {
  std::atomic<bool> fits{true};
  in_parallel(width, threads, [&](int64_t first, int64_t stop) {
    Piece* pieces = new (std::nothrow) Piece[registers]();
    for (int64_t column = first; column < stop && fits; column++) {
      if (!pieces || !run_column(steps, inputs, pieces, targets[column], column, length)) fits = false;
    }
    delete[] pieces;
  });
  return fits;
}

}  // namespace dfschema
