"""trace_picture.py TRACE.json > PICTURE.svg: the waits of a checked kernel's first traced block."""

import json
import sys
from collections import Counter
from html import escape
from pathlib import Path

LEFT, WIDTH, ROW = 70, 820, 17
COLOURS = ["#c9ced6", "#d1495b", "#00798c", "#edae49", "#6a4c93"]


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def picture(trace: Path) -> str:
    events = json.loads(trace.read_text())["traceEvents"]
    waits = [e for e in events if e["ph"] == "X" and e["pid"] == events[0]["pid"]]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    rows = sorted({wait["tid"] for wait in waits})
    end = max(wait["ts"] + wait["dur"] for wait in waits)
    totals: Counter[str] = Counter()
    for wait in waits:
        wait["name"] = wait["name"].split(",")[0]
        totals[wait["name"]] += wait["dur"]
    colours = dict(zip((name for name, _ in totals.most_common()), COLOURS, strict=False))

    parts = [text(LEFT - 8, ROW * (i + 1) + 4, names[row], "end") for i, row in enumerate(rows)]
    for name, colour in colours.items():
        bars = "".join(
            f"M{LEFT + WIDTH * wait['ts'] / end:.1f} {ROW * (rows.index(wait['tid']) + 1)}"
            f"h{max(WIDTH * wait['dur'] / end, 0.4):.1f}"
            for wait in waits
            if wait["name"] == name
        )
        parts.append(f'<path d="{bars}" stroke="{colour}" stroke-width="{ROW - 4}"/>')
    y = ROW * (len(rows) + 1) + 8
    parts += [text(LEFT, y, "0"), text(LEFT + WIDTH, y, f"{1000 * end:,.0f} cycles", "end")]
    for name, colour in colours.items():
        y += ROW
        parts.append(f'<rect x="{LEFT}" y="{y - 10}" width="11" height="11" fill="{colour}"/>')
        parts.append(text(LEFT + 17, y, name))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 10}" '
            f'height="{y + 10}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    print(picture(Path(sys.argv[1])))
