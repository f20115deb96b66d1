"""TPC-H and TPC-DS data from tpcgen-cli, generated once and kept under .data/."""

import shutil
import subprocess
import sys
from pathlib import Path

DATA = Path(__file__).parent.parent / ".data"


def tables(suite: str, scale: float, *flags: str) -> dict[str, Path]:
    """The Parquet file of each table of `tpch` or `tpcds`."""
    folder = DATA / "".join([f"{suite}-{scale:g}", *flags])
    if not folder.exists():
        partial = folder.with_name(folder.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        tool = shutil.which("tpcgen-cli", path=Path(sys.executable).parent) or "tpcgen-cli"
        command = [tool, suite, "parquet", "-s", f"{scale:g}", "-o", partial, *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        partial.rename(folder)
    return {path.stem: path for path in sorted(folder.glob("*.parquet"))}
