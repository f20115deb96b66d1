import pytest

from tests.import_cycles import find_cycle

USES_A = {"b.py": "import p.a"}


def package(folder, files):
    for name, text in {"__init__.py": "", **files}.items():
        path = folder / "p" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder / "p"


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "if TYPE_CHECKING:\n    from p.b import B", **USES_A},
        {"a.py": "def f():\n    from . import b", **USES_A},
        {"a.pyx": "cdef int x\nfrom p.b cimport (\n    B,\n)", **USES_A},
        {"a.pyx": 'include "c.pxi"', "c.pxi": "import p.b", **USES_A},
        {"a.py": "from p.b.c import C", "b/c.py": "", "b/__init__.py": "import p.a"},
    ],
)
def test_every_kind_of_import_counts(tmp_path, files):
    assert set(find_cycle(package(tmp_path, files))) == {"p.a", "p.b"}


def test_a_package_may_export_files_that_import_each_other_one_way(tmp_path):
    files = {"__init__.py": "from p.a import A", "a.py": "from p import b", "b.py": "import os"}
    assert find_cycle(package(tmp_path, files)) == []
