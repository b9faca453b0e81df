"""Puts the built package and its examples on Python's path."""

import sys

from built import BUILD, SOURCE

sys.path += [str(BUILD / "lib" / "python"), str(SOURCE / "bindings" / "python" / "example")]
