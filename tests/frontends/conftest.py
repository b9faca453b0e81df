"""Makes `frontend` and the built package importable from each language's folder."""

import sys
from pathlib import Path

import pytest
from built import BUILD

sys.path.insert(0, str(Path(__file__).parent))
sys.path.append(str(BUILD / "lib" / "python"))
pytest.register_assert_rewrite("frontend", "linked")
