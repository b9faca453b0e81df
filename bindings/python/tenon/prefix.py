"""The installation that this package belongs to."""

import os

_HERE = os.path.dirname(os.path.realpath(__file__))
# A wheel has the installation inside the package. Any other has the package in lib/python.
PREFIX = _HERE if os.path.isdir(f"{_HERE}/bin") else os.path.normpath(f"{_HERE}/../../..")
