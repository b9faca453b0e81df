"""Makes `built`, the Python tests' view of the build tree, importable from every folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "support"))
