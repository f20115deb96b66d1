// Prints the rows of some columns, as CSV or JSON.
#pragma once

#include <string>

#include "dfschema/kernels/vector/copy.h"
#include "dfschema/types/casts/digits.h"

namespace dfschema {

// How a column's strings are written.
enum Quoting { NEVER, IF_NEEDED, ALWAYS, AS_JSON };

struct Style {
  const uint8_t* prefixes;  // What comes before each column, end to end, with `PRINT_SLACK` after.
  const int64_t* prefix_ends;
  const uint8_t* quotings;
  std::string_view ending, null, specials;  // A string with one of the `specials` needs quotes.
  std::vector<std::string> markers;         // So does one that is one of these.
  bool is_json;
};

// So many rows are printed together, each into a room of its own, while a column is in the cache.
constexpr int TILE_ROWS = 16;

class RowPrinter {
 public:
  bool has_empty_row = false;

  RowPrinter(const View* views, int64_t width, int64_t length, const Style& style)
      : views_(views), width_(width), length_(length), style_(style), bounds_(length) {
    for (uint8_t byte : style.specials) is_special_[byte] = true;
    int64_t fixed = style.prefix_ends[width] + style.ending.size() + PRINT_SLACK;
    for (const View* view = views; view < views + width; view++) {
      if (is_text(*view)) add_text_sizes(*view, length, bounds_.data());
      fixed += is_text(*view) ? 4 : 25;
    }
    for (auto& each : bounds_) each = each * (style.is_json ? 6 : 2) + fixed;
  }

  // The room that `print` needs.
  int64_t bound() const {
    int64_t total = 0;
    for (int64_t each : bounds_) total += each;
    return total;
  }

  int64_t print(uint8_t* text) {
    uint8_t *done = text, *starts[TILE_ROWS], *ends[TILE_ROWS];
    for (int64_t first = 0; first < length_; first += TILE_ROWS) {
      int count = std::min<int64_t>(TILE_ROWS, length_ - first);
      for (int i = 0; i < count; i++) starts[i] = ends[i] = i ? starts[i - 1] + bounds_[first + i - 1] : done;
      for (int64_t column = 0; column < width_; column++) print_tile(column, first, count, ends);
      for (int i = 0; i < count; i++) {
        int64_t size = ends[i] - starts[i];
        CHECK(size + PRINT_SLACK <= bounds_[first + i]);
        has_empty_row |= size == style_.prefix_ends[width_];
        memmove(done, starts[i], size);
        done = append(done + size, style_.ending);
      }
    }
    return done - text;
  }

 private:
  static bool is_text(const View& view) { return view.kind == TEXT || view.kind == CODES; }

  static uint8_t* append(uint8_t* to, std::string_view text) { return std::copy(text.begin(), text.end(), to); }

  void print_tile(int64_t column, int64_t first, int count, uint8_t** ends) {
    const View& view = views_[column];
    const uint8_t* prefix = style_.prefixes + style_.prefix_ends[column];
    int64_t size = style_.prefix_ends[column + 1] - style_.prefix_ends[column];
    uint64_t valid = read_bits(view.validity, view.offset + first, count);
    auto each = [&](auto print) {
      for (int i = 0; i < count; i++) {
        if (size <= 16) memcpy(ends[i], prefix, 16);
        else memcpy(ends[i], prefix, size);
        ends[i] = valid >> i & 1 ? print(ends[i] + size, first + i) : append(ends[i] + size, style_.null);
      }
    };
    if (is_text(view)) {
      each([&, codes = view.values<int32_t>()](uint8_t* to, int64_t row) {
        const int32_t* at = view.entries ? view.entries + codes[row] : codes + row;
        std::string_view text((const char*)view.text + at[0], at[1] - at[0]);
        return print_text(to, text, Quoting(style_.quotings[column]));
      });
    } else if (view.kind == BOOL) {
      each([&](uint8_t* to, int64_t row) {
        bool truth = is_set(view.data, view.offset + row);
        return memcpy(to, &"false\0\0\0true\0\0\0"[8 * truth], 8), to + 5 - truth;
      });
    } else {
      with_number_type(view.kind, [&](auto type) {
        each([&, values = view.values<decltype(type)>()](uint8_t* to, int64_t row) {
          return print_number(to, values[row]);
        });
      });
    }
  }

  template <class T>
  uint8_t* print_number(uint8_t* to, T value) const {
    if constexpr (std::is_integral_v<T>) {
      return print_integer(to, value);
    } else {
      if (std::isfinite(value)) return print_float(to, value);
      // JSON has no such numbers, and null would pass them off as missing.
      auto word = value != value ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
      return print_text(to, word, style_.is_json ? AS_JSON : NEVER);
    }
  }

  bool needs_quotes(std::string_view text) const {
    auto is_space = [](char byte) { return byte == ' ' || (9 <= byte && byte <= 13) || byte == 0x1A; };
    bool found = text.empty() || is_space(text.front()) || is_space(text.back());
    for (uint8_t byte : text) found |= is_special_[byte];
    auto& markers = style_.markers;
    return found || (text.size() <= 4 && std::find(markers.begin(), markers.end(), text) != markers.end());
  }

  uint8_t* print_text(uint8_t* to, std::string_view text, Quoting quoting) const {
    if (quoting == NEVER || (quoting == IF_NEEDED && !needs_quotes(text))) return append(to, text);
    *to++ = '"';
    for (uint8_t byte : text) {
      if (quoting != AS_JSON) {
        if (byte == '"') *to++ = '"';
      } else if (byte == '"' || byte == '\\') {
        *to++ = '\\';
      } else if (byte < ' ') {
        bool has_letter = 8 <= byte && byte <= 13 && byte != 11;
        to = append(to, has_letter ? "\\" : byte < 16 ? "\\u000" : "\\u001");
        byte = has_letter ? "btn fr"[byte - 8] : "0123456789abcdef"[byte & 15];
      }
      *to++ = byte;
    }
    *to++ = '"';
    return to;
  }

  const View* views_;
  int64_t width_, length_;
  const Style& style_;
  std::vector<int64_t> bounds_;
  bool is_special_[256] = {};
};

}  // namespace dfschema
