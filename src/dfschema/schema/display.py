"""A schema as text and as HTML. Both read only the fields that they show."""

from html import escape

from dfschema._index import SchemaBase
from dfschema._runs import ColumnSet
from dfschema.schema.unresolved import column_at
from dfschema.text import listing, printable

_HTML_HEAD = 20
_HTML_TAIL = 5


def as_text(schema: SchemaBase) -> str:
    fields = (_describe(schema, position) for position in range(len(schema)))
    held = schema.functional_dependencies
    arrows = (" -> ".join(_names(schema, side) for side in each) for each in held)
    claims = f"; {listing(arrows, len(held))}" if held else ""
    return f"DFSchema({listing(fields, len(schema))}{claims})"


def _names(schema: SchemaBase, positions: ColumnSet) -> str:
    if len(positions) == len(schema):
        return "*"
    names = (printable(str(column_at(schema, position))) for position in positions)
    return f"({listing(names, len(positions))})"


def as_html(schema: SchemaBase) -> str:
    width = len(schema)
    head = min(width, _HTML_HEAD)
    tail = max(head, width - _HTML_TAIL)
    rows = [_row("th", "#", "qualifier", "name", "type", "nullable")]
    rows += [_field_row(schema, position) for position in range(head)]
    if tail > head:
        rows.append(f'<tr><td colspan="5">… {tail - head:,} more</td></tr>')
    rows += [_field_row(schema, position) for position in range(tail, width)]
    caption = f"DFSchema: {width:,} field{'' if width == 1 else 's'}"
    # Without these classes, a notebook would typeset a name between dollar signs.
    table = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{table}<caption>{caption}</caption>{''.join(rows)}</table>"


def _describe(schema: SchemaBase, position: int) -> str:
    field = schema.field(position)
    text = f"{printable(str(column_at(schema, position)))}: {printable(str(field.type))}"
    return text if field.nullable else f"{text} not null"


def _field_row(schema: SchemaBase, position: int) -> str:
    qualifier, field = schema.qualified_field(position)
    nullable = "yes" if field.nullable else "no"
    return _row("td", position, qualifier or "", field.name, field.type, nullable)


def _row(tag: str, *cells: object) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(printable(str(cell)))}</{tag}>' for cell in cells)}</tr>"
