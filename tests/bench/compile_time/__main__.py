"""Times compiling and linking, which needs no GPU. Each subject is a file in this folder.

`./dev test --frontends` installs the compilers that the subjects named with_* need.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main() -> None:
    subjects = sorted({file.stem for file in HERE.glob("*.py")} - {"__main__", "harness"})
    parser = argparse.ArgumentParser(prog="python3 tests/bench/compile_time", description=__doc__)
    parser.add_argument("subjects", nargs="+", choices=["all", *subjects])
    chosen = parser.parse_args().subjects
    for subject in subjects if "all" in chosen else chosen:
        # A process and a folder for each, so that no import or cache is warm from another.
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"XDG_CACHE_HOME": folder}
            command = [sys.executable, str(HERE / f"{subject}.py")]
            if subprocess.run(command, cwd=folder, env=environment).returncode != 0:
                sys.exit(f"{subject} failed")


main()
