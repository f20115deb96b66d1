// Splits CSV text into rows and fields. The text is not trusted.
//
// It ends with a line end, which stops every loop, and `SLACK` more bytes may be read after that.
#pragma once

#include "dfschema/kernels/vector/view.h"

namespace dfschema {

constexpr int SLACK = 16;

struct Syntax {
  uint8_t delimiter, quote;  // Without a quote, 0.
  int gap;                   // If not 0, fields are parted by a tab or at least so many spaces.
  bool quotes_all;           // Then quotes do not tell the empty string from NULL.
};

struct Field {
  const uint8_t *start, *stop;  // Without its padding and quotes.
  bool is_quoted, has_doubled_quotes;
};

inline bool is_line_end(uint8_t byte) { return byte == '\n' || byte == '\r'; }

class Scanner {
 public:
  const uint8_t *at, *end;

  Scanner(const uint8_t* data, int64_t size, Syntax syntax) : at(data), end(data + size), syntax_(syntax) {
    roles_[' '] = roles_['\t'] = PADDING | BLANK | (syntax.gap ? STOP : 0);
    roles_['\n'] = roles_['\r'] = STOP;
    roles_[0x1A] = BLANK;  // DOS ends a file with it.
    if (syntax.quotes_all) roles_[syntax.quote] = BLANK;
    if (!syntax.gap) roles_[syntax.delimiter] = STOP | BLANK;
  }

  // Passes a row that holds nothing, and gives its number of delimiters. For another row, -1.
  int64_t pass_blank_row() {
    const uint8_t* next = at;
    int64_t delimiters = 0;
    for (; has(next, BLANK); next++) delimiters += *next == syntax_.delimiter && !syntax_.gap;
    if (!is_line_end(*next) || has_text_in_quotes(next)) return -1;
    at = next;
    next_field();
    return delimiters;
  }

  // False if it opens with a quote and does not end with one.
  bool read(Field& field) {
    pass_padding();
    field = {at, at, syntax_.quote && *at == syntax_.quote, false};
    if (field.is_quoted) {
      field.start++;
      if (!pass_quoted(field.has_doubled_quotes)) return false;
      field.stop = at - 1;
      bool is_parted = syntax_.gap && has(at, STOP);
      pass_padding();
      return is_parted || (!syntax_.gap && has(at, STOP));
    }
    while (!has(at, STOP) || (syntax_.gap == 2 && *at == ' ' && !has(at + 1, STOP))) at++;
    for (field.stop = at; field.stop > field.start && has(field.stop - 1, PADDING);) field.stop--;
    pass_padding();
    return true;
  }

  // Passes what follows a field. False if that ends the row.
  bool next_field() {
    CHECK(at < end);
    if (!is_line_end(*at)) return at += !syntax_.gap, true;
    at += 1 + (*at == '\r' && at + 1 < end && at[1] == '\n');
    return false;
  }

  void pass_padding() {
    while (has(at, PADDING)) at++;
  }

  // The end of the last row that is surely whole, or its start if none is. This hops from quote to
  // quote, and needs no line end after the text.
  const uint8_t* end_of_rows() {
    const uint8_t *first = at, *found = at;
    for (bool doubled; at < end;) {
      const uint8_t* quote = syntax_.quote ? (const uint8_t*)memchr(at, syntax_.quote, end - at) : nullptr;
      const uint8_t *before = quote ? quote : end, *line = before;
      while (line > at && !is_line_end(line[-1])) line--;
      if (line > at) found = line;
      if (!quote) break;
      while (before > first && has(before - 1, PADDING) && !has(before - 1, STOP)) before--;
      at = quote;
      if (before > first && !has(before - 1, STOP)) at++;
      else if (!pass_quoted(doubled)) break;
    }
    return found;
  }

 private:
  enum Role { PADDING = 1, STOP = 2, BLANK = 4 };

  bool has(const uint8_t* byte, Role role) const {
    CHECK(byte < end);
    return roles_[*byte] & role;
  }

  bool pass_quoted(bool& has_doubled_quotes) {
    for (at++; (at = (const uint8_t*)memchr(at, syntax_.quote, end - at)); at++) {
      if (++at == end || *at != syntax_.quote) return true;
      has_doubled_quotes = true;
    }
    at = end;
    return false;
  }

  // Whether the quotes before `stop` are more than empty pairs, as in `","`.
  bool has_text_in_quotes(const uint8_t* stop) const {
    for (const uint8_t* next = at; syntax_.quotes_all && next < stop; next++) {
      if (*next == syntax_.quote && (*++next != syntax_.quote || next[1] == syntax_.quote)) return true;
    }
    return false;
  }

  Syntax syntax_;
  uint8_t roles_[256] = {};
};

// Copies a field's text with each doubled quote as one, and gives the end of the copy.
inline uint8_t* copy_unquoted(uint8_t* to, const uint8_t* start, const uint8_t* stop, uint8_t quote) {
  for (; start < stop; start += 1 + (*start == quote)) *to++ = *start;
  return to;
}

}  // namespace dfschema
