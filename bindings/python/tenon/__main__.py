"""The `tenon` command of the wheel."""

import os
import sys

from .prefix import PREFIX


def main() -> None:
    os.execv(os.path.join(PREFIX, "bin", "tenon"), ["tenon", *sys.argv[1:]])


if __name__ == "__main__":
    main()
