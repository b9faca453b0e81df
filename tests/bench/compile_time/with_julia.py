"""What Tenon adds to a small kernel's compile in Julia, which times itself in one session."""

import os
from pathlib import Path

from harness import run, use_tools

use_tools("julia")
os.environ["JULIA_DEPOT_PATH"] = f"{os.path.abspath('depot')}:"
run([["tenon", "bindings", "--lang=julia", "-o", "Tenon"]])
run([["julia", "--project=Tenon", str(Path(__file__).with_suffix(".jl"))]])
