"""How a benchmark shows its results: a Markdown table, and plots in benchmarks/out/."""

import sys
from pathlib import Path

OUT = Path(__file__).parent / "out"


def print_table(header, rows):
    """Aligned, so that it reads well in a terminal and pastes into the docs."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    print(flush=True)


def save_plot(figure, name):
    OUT.mkdir(exist_ok=True)
    path = OUT / f"{name}.png"
    figure.savefig(path, dpi=100, bbox_inches="tight")
    print(f"wrote {path}", file=sys.stderr)
