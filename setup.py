"""Compiles the Cython modules. DFSCHEMA_BOUNDSCHECK=1 turns on bounds checks and asserts."""

import multiprocessing
import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("DFSCHEMA_BOUNDSCHECK") == "1"
# Cython cannot check the bounds of a C array, so asserts do.
macros = [] if checked else [("CYTHON_WITHOUT_ASSERTIONS", None)]
# Cython still declares the temporaries of the asserts that it leaves out, and unused converters.
flags = ["-Wno-unused-variable", "-Wno-unused-function", "-g0"]
# The checked build only runs tests, which take less time than optimizing it would.
flags += ["-O0"] if checked else []

# Fused multiplication and addition would round differently on different processors.
vector_flags = ["-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-Wno-psabi"]
vector_flags += ["-fno-strict-aliasing", "-D_GLIBCXX_ASSERTIONS" if checked else "-DNDEBUG"]
VECTOR_HEADERS = sorted(Path("src/dfschema/kernels/vector").glob("*.h"))


def extension(path: Path) -> Extension:
    is_cpp = path.read_text(encoding="utf-8").startswith("# distutils: language = c++")
    headers = [*path.parent.glob("*.h"), *(VECTOR_HEADERS if is_cpp else ())]
    return Extension(
        ".".join(path.with_suffix("").parts[1:]),
        [path.as_posix()],
        define_macros=macros,
        include_dirs=["src"],
        depends=[each.as_posix() for each in headers],
        extra_compile_args=vector_flags * is_cpp + flags,
    )


setup(
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [extension(path) for path in sorted(Path("src").rglob("*.pyx"))],
        # Elsewhere, Cython's processes would each run this script again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        include_path=["src"],
        build_dir="build/cython-checked" if checked else "build/cython",
        compiler_directives={
            "language_level": 3,
            # Bound methods of plain C functions are markedly cheaper to call.
            "binding": False,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            # The hints would only ask for the bounds checks to be turned off again.
            "show_performance_hints": not checked,
        },
    ),
)
