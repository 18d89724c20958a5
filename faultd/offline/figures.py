"""Making and saving figures. matplotlib is an extra, so it is imported only here, on use."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from faultd.errors import InputError, OperationError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, RED, GREY = "#1f6fb2", "#d98200", "#c62828", "#666666"
_FORMATS = ("png", "svg", "pdf")


def new_figure(width_in: float, height_in: float) -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ImportError as problem:
        raise OperationError("plots need matplotlib: pip install matplotlib") from problem
    return Figure((width_in, height_in), dpi=100, layout="constrained")


def plain(text: str) -> str:
    """Users' text for a label, where a pair of dollar signs would start a formula."""
    return "".join(c if c.isprintable() else " " for c in text[:120]).replace("$", r"\$")


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in _FORMATS:
        raise InputError(f"{path}: a plot's name should end in .png, .svg or .pdf")
    return suffix


def rendered(figure: "Figure", file_format: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=file_format)
    return image.getvalue()


def save_figure(figure: "Figure", path: Path) -> None:
    try:
        path.write_bytes(rendered(figure, format_of(path)))
    except OSError as problem:
        raise OperationError(f"{path}: cannot be written: {problem.strerror}") from problem
