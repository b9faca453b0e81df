"""The source lines in Triton's PTX, which reports give."""

import re


def with_true_lines(ptx: str) -> str:
    """Triton 3.9 counts each line of an inline assembly statement as a new line of the source."""
    statement = r"(?s)// begin inline asm.*?// end inline asm"
    return re.sub(statement, lambda found: re.sub(r"\.loc\s.*", "", found[0]), ptx)
