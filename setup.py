"""Compiles the Cython modules. DFSCHEMA_BOUNDSCHECK=1 turns their bounds checks on."""

import os

from Cython.Build import cythonize
from setuptools import setup

checked = os.environ.get("DFSCHEMA_BOUNDSCHECK") == "1"

setup(
    ext_modules=cythonize(
        "src/dfschema/**/*.pyx",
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
    )
)
