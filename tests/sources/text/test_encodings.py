"""Text is UTF-8, or what its byte order mark or `encoding` says. Nothing is guessed."""

import gzip

import pytest

from dfschema import SourceError
from dfschema.sources.formats.text import decoding


def lines(values):
    return "id,name\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1252", "5 € café"), ("cp1250", "Łódź"), ("cp850", "Müller"), ("cp932", "東京都")],
)
@pytest.mark.parametrize("above", [0, 300])
def test_code_page_must_be_named(read_csv, small_blocks, monkeypatch, encoding, word, above):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 51)
    values = ["plain"] * above + [word] * 40
    for content in lines(values).encode(encoding), gzip.compress(lines(values).encode(encoding)):
        with pytest.raises(SourceError, match=f"line {above + 2} is not utf-8.*encoding='cp1252'"):
            read_csv(content)
        assert read_csv(content, encoding=encoding)["name"] == values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("value", ["x", "Санкт-Петербург" * 2, "😀"])
def test_unicode(read_csv, small_blocks, encoding, value):
    text = lines([value] * 300)
    assert read_csv(f"\ufeff{text}".encode(encoding))["name"] == [value] * 300
    assert read_csv(text.encode(encoding), encoding=encoding)["name"] == [value] * 300


def test_utf16_without_a_mark(read_csv, read_json):
    for read, text in (read_csv, "a,b\n1,2\n"), (read_json, '{"a": 1}\n'):
        with pytest.raises(SourceError, match=r"line 1 has NUL bytes.*encoding='utf-16-le'"):
            read(text.encode("utf-16-le"))


def test_wrong_encoding_names_the_line(read_csv):
    with pytest.raises(SourceError, match="line 3 is not ascii"):
        read_csv("a\r\nb\r\né\r\n", encoding="ascii")
