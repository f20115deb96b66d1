// Reads rows of CSV into columns in one pass, and notes what each column holds.
#pragma once

#include <string>

#include "numbers.h"

namespace dfschema {

// What the cells of a column hold. One that is OPEN takes the kind of its first value.
// One that turns out MIXED must be read again, as TEXTS.
enum Holding : uint8_t { SKIPPED, OPEN, INTEGERS, DOUBLES, TRUTHS, TEXTS, MIXED };

struct Column {
  uint32_t forms;  // A bit for each `Form` that it has, and after those for each marker.
  Holding holding;
  uint8_t digits, scale, unused;
};

// Where a cell's text lies. Marker `i` is numbered `i + 1`. All zeros is NULL.
struct Span {
  uint64_t start : 30, size : 28, is_text : 1, has_doubled_quotes : 1, marker : 4;
};

struct Options {
  std::vector<std::string> null_values;  // NULL in every column.
  std::vector<std::string> markers;      // NULL among numbers. Up to twelve.
  bool keeps_empty_rows, quotes_mark_text;
};

// Each column that is not skipped has `capacity` cells of eight bytes, and as many bits.
struct Table {
  Column* columns;
  int64_t width, capacity;
  uint64_t* cells;
  uint8_t* validity;  // Ones at first.
};

enum Fault { NO_FAULT, STRAY_QUOTE, RAGGED_ROW };

class Reader {
 public:
  int64_t rows = 0;
  int64_t fault_at = 0;  // The start of the field with the stray quote, or of the ragged row.

  Reader(const uint8_t* data, int64_t size, Syntax syntax, const Options& options, Table table)
      : scanner_(data, size, syntax), data_(data), syntax_(syntax), options_(options), table_(table) {
    takes_short_numbers_ = options.null_values.empty() && !strchr("-. ", syntax.delimiter);
    for (auto& each : options.markers) starts_marker_[uint8_t(each[0])] = true;
  }

  Fault run() {
    while (scanner_.at < scanner_.end) {
      fault_at = scanner_.at - data_;
      bool is_end_of_file = *scanner_.at == 0x1A;
      int64_t delimiters = scanner_.pass_blank_row();
      if (delimiters >= 0 && (!options_.keeps_empty_rows || delimiters < table_.width - 1 || is_end_of_file)) {
        continue;
      }
      if (rows == table_.capacity) return RAGGED_ROW;
      if (delimiters >= 0) add_nulls();
      else if (Fault fault = add_row()) return fault;
      rows++;
    }
    return NO_FAULT;
  }

 private:
  Fault add_row() {
    int64_t cell = rows;
    for (Column *column = table_.columns, *last = column + table_.width - 1;; column++) {
      if (takes_short_numbers_) add_short_numbers(column, last, cell);
      Field field;
      const uint8_t* start = scanner_.at;
      if (!scanner_.read(field)) return fault_at = start - data_, STRAY_QUOTE;
      if (column->holding != SKIPPED) add_field(*column, cell, field), cell += table_.capacity;
      if (scanner_.next_field() == (column == last)) return RAGGED_ROW;
      if (column == last) return NO_FAULT;
    }
  }

  // What `add_field` does for the commonest cells, in a third of the time. It stops at any other.
  void add_short_numbers(Column*& next, Column* last, int64_t& next_cell) {
    const uint8_t *at = scanner_.at, delimiter = syntax_.delimiter;
    const Table table = table_;
    Column* column = next;
    int64_t cell = next_cell;
    for (; column < last && uint8_t(column->holding - INTEGERS) < 2; column++, cell += table.capacity) {
      CHECK(at < scanner_.end);
      if (*at == delimiter) {
        add_null(cell, {}), at++;
        continue;
      }
      bool is_negative = *at == '-', is_zero = at[is_negative] == '0';
      Digits whole = digits_at(at + is_negative);
      const uint8_t* stop = at + is_negative + whole.count;
      if ((whole.count == 0) | (is_zero & (whole.count > 1))) break;
      if (*stop == delimiter) {
        int64_t value = is_negative ? -whole.value : whole.value;
        double widened = value;
        memcpy(table.cells + cell, column->holding == INTEGERS ? (void*)&value : &widened, 8);
        column->forms |= whole_form(!(is_negative | is_zero), whole.count);
      } else {
        if (*stop != '.' || column->holding != DOUBLES) break;
        Digits fraction = digits_at(stop + 1);
        stop += 1 + fraction.count;
        if (*stop != delimiter || (fraction.count == 0) | (whole.count + fraction.count > 15)) break;
        int64_t units = whole.value * UNITS[fraction.count] + fraction.value;
        double value = units / POWERS_OF_TEN[fraction.count] * (1 - 2 * is_negative);
        memcpy(table.cells + cell, &value, 8);
        column->forms |= 1u << (POINT + ((fraction.count == 3) & (whole.count <= 3) & !is_zero));
        column->scale = std::max<uint8_t>(column->scale, fraction.count);
      }
      column->digits = std::max<uint8_t>(column->digits, whole.count);
      at = stop + 1;
    }
    scanner_.at = at, next = column, next_cell = cell;
  }

  void add_nulls() {
    for (int64_t i = 0, cell = rows; i < table_.width; i++) {
      if (table_.columns[i].holding != SKIPPED) add_null(cell, {}), cell += table_.capacity;
    }
  }

  void add_null(int64_t cell, Span span) {
    memcpy(table_.cells + cell, &span, 8);
    table_.validity[cell >> 3] &= ~(1 << (cell & 7));
  }

  void add_number(Column& column, int64_t cell, Number number) {
    Holding own = number.forms == 1u << TRUTH ? TRUTHS : number.is_whole ? INTEGERS : DOUBLES;
    if (own != column.holding) {
      if (own == INTEGERS && column.holding == DOUBLES) number.value = number.whole;
      else if (own == DOUBLES && column.holding == INTEGERS) widen(column, cell);
      else column.holding = column.holding == OPEN ? own : MIXED;
    }
    column.forms |= number.forms;
    column.digits = std::max<int>(column.digits, number.digits);
    column.scale = std::max<int>(column.scale, number.scale);
    table_.cells[cell] = number.whole;
  }

  __attribute__((noinline)) void widen(Column& column, int64_t stop) {
    column.holding = DOUBLES;
    for (uint64_t* cell = table_.cells + stop - rows; cell < table_.cells + stop; cell++) {
      double value = int64_t(*cell);
      memcpy(cell, &value, 8);
    }
  }

  void add_field(Column& column, int64_t cell, Field field) {
    std::string_view text((const char*)field.start, field.stop - field.start);
    bool is_bare = !field.is_quoted || syntax_.quotes_all;
    if (is_bare && (text.empty() || place_in(options_.null_values, text))) return add_null(cell, {});
    Span span{uint64_t(field.start - data_), text.size(), true, field.has_doubled_quotes};
    if (field.is_quoted && options_.quotes_mark_text) {
      column.forms |= 1u << QUOTED;
    } else if (int marker = text.empty() || starts_marker_[*field.start] ? place_in(options_.markers, text) : 0) {
      span.marker = is_bare * marker;
      column.forms |= 1u << MARKED | uint32_t(is_bare) << (FORMS + marker - 1);
      return add_null(cell, span);
    } else if (Number number; column.holding < TEXTS) {
      uint8_t comma = syntax_.delimiter == ',' && !field.is_quoted ? '.' : ',';
      if (read_number(field.start, comma, number) == field.stop) return add_number(column, cell, number);
    }
    column.holding = column.holding == OPEN || column.holding == TEXTS ? TEXTS : MIXED;
    memcpy(table_.cells + cell, &span, 8);
  }

  static int place_in(const std::vector<std::string>& texts, std::string_view text) {
    auto found = std::find(texts.begin(), texts.end(), text);
    return found == texts.end() ? 0 : found - texts.begin() + 1;
  }

  Scanner scanner_;
  const uint8_t* data_;
  Syntax syntax_;
  const Options& options_;
  Table table_;
  bool takes_short_numbers_, starts_marker_[256] = {};
};

// Appends the text of so many cells to an Arrow array of strings, from its row `row` on.
static void append_texts(const Span* spans, int64_t count, const uint8_t* data, uint8_t quote, int64_t row,
                         int32_t* ends, uint8_t* text, uint8_t* validity, uint8_t* markers) {
  uint8_t* to = text + ends[row];
  for (const Span* span = spans; span < spans + count; span++, row++) {
    const uint8_t* start = data + span->start;
    if (span->has_doubled_quotes) to = copy_unquoted(to, start, start + span->size, quote);
    else if (span->size <= SLACK) memcpy(to, start, SLACK), to += span->size;
    else to = std::copy_n(start, span->size, to);
    ends[row + 1] = to - text, markers[row] = span->marker;
    validity[row >> 3] |= span->is_text << (row & 7);
  }
}

}  // namespace dfschema
