"""Unicode is read without a word, and a code page with one warning."""

import subprocess
import sys

import pytest

from dfschema import SessionContext, SourceError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WESTERN = "Zoë|café|5 €|Genève|Tromsø|£5|20°C|naïve|Peña|“hi”|µg|m²|Þór|½|Ærø|§ 3|così|ÉCOLE|Škoda"


def lines(values):
    return "id,name\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize("word", WESTERN.split("|"))
def test_a_few_accents_are_windows_1252(read_csv, word):
    for values in [word], ["Bob", word, word], ["plain"] * 200 + [word]:
        with pytest.warns(UserWarning, match="as cp1252.*encoding="):
            assert read_csv(lines(values).encode("cp1252").strip())["name"] == values


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1254", "İstanbul Şişli Diyarbakır Muğla Eskişehir"),  # noqa: RUF001
        ("cp1251", "Москва Санкт-Петербург Казань"),
        ("koi8-r", "Москва Санкт-Петербург Казань"),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy"),
        ("cp1253", "Αθήνα Πάτρα Θεσσαλονίκη"),
        ("cp932", "東京都 大阪府 さいたま市"),
        ("gb18030", "北京 上海 广州"),
        ("cp949", "서울 부산"),
    ],
)
def test_other_code_pages(read_csv, encoding, words):
    content = lines(words.split()).encode(encoding)
    with pytest.warns(UserWarning, match=f"as {encoding}.*encoding="):
        assert read_csv(content)["name"] == words.split()
    assert read_csv(content, encoding=encoding)["name"] == words.split()


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("value", ["x", "Zoë", "Санкт-Петербург" * 2, "東京都大阪府" * 3, "😀"])
def test_unicode(read_csv, mark, encoding, value):
    assert read_csv(f"{mark}a\n{value}\n".encode(encoding)) == {"a": [value]}
    assert read_csv((mark + lines([value] * 300)).encode(encoding))["name"] == [value] * 300


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["v", "цена", "価格"])
def test_numbers_in_utf16_without_a_mark(read_csv, encoding, name):
    assert read_csv((f"{name},n\n" + "1.5,2\n" * 99).encode(encoding))[name] == [1.5] * 99


def test_one_sign_among_numbers(read_csv):
    with pytest.warns(UserWarning, match="as cp1252"):
        assert read_csv("a;b;c\n2;½;3\n".encode("cp1252"))["b"] == ["½"]


def test_control_characters_in_a_code_page(read_csv):
    with pytest.warns(UserWarning, match="as cp1252"):
        assert read_csv(b"a\x01b\n1\x01caf\xe9\n", delimiter="\x01")["b"] == ["café"]


@pytest.mark.parametrize("rows", [1, 20_000])
def test_utf8_with_a_stray_byte(read_csv, rows):
    with pytest.raises(SourceError, match=r"not all utf-8.*encoding="):
        read_csv(lines(["Zoë"] * rows).encode() + b"9,caf\xe9\n")


@pytest.mark.parametrize(("suffix", "text"), [("csv", "a\ncafé\n"), ("jsonl", '{"a": "café"}\n')])
def test_one_warning_for_a_table(tmp_path, suffix, text):
    for number in range(5):
        (tmp_path / f"{number}.{suffix}").write_text(text, encoding="cp1252")
    ctx = SessionContext()
    with pytest.warns(UserWarning, match="as cp1252") as caught:
        ctx.register("t", str(tmp_path))
    assert len(caught) == 1
    assert ctx.sql("FROM t").to_arrow().to_pydict() == {"a": ["café"] * 5}


def test_utf8_does_not_import_the_detector(tmp_path):
    (tmp_path / "t.csv").write_text("a\ncafé\n", encoding="utf-8-sig")
    program = (
        "import sys, dfschema; dfschema.SessionContext().register('t', sys.argv[1]);"
        "sys.exit('chardet' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "t.csv"], check=True)
