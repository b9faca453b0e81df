"""What importing Tenon's adapter and looking up a function add to each Python compiler's import."""

import sys

from harness import BUILD, compare

IMPORTS = {
    "triton": ("python", "import triton, triton.language"),
    "numba": ("python", "from numba import cuda"),
    "cute": ("dsl", "from cutlass import cute"),
    "warp": ("dsl", "import warp; warp.kernel"),
    "tilelang": ("dsl", "import tilelang.language"),
}
START = f"""
import ctypes, sys
sys.path.append({str(BUILD / "lib/python")!r})
"""
WITH_TORCH = f"""
ctypes.CDLL({str(BUILD / "tools/torch/lib/libstdc++.so.6")!r})
sys.path.append({str(BUILD / f"tools/torch/lib/python3.{sys.version_info.minor}/site-packages")!r})
"""

for frontend, (tools, statement) in IMPORTS.items():
    python = str(BUILD / "tools" / tools / "bin/python")
    alone = START + WITH_TORCH * (frontend == "tilelang") + statement
    both = f"{alone}\nimport tenon.{frontend} as tn\ntn.cluster_sync"
    contestants = {"alone": [[python, "-c", alone]], "with Tenon": [[python, "-c", both]]}
    compare(f"Importing for tenon.{frontend}", contestants, 5)
