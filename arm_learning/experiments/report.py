"""`report.html`: one self-contained page of text, tables and plots."""

import base64
import gc
import html
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from arm_learning.storage import write_text

LEGEND_ROWS = 12  # a longer column would not fit beside a plot
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } table { border-collapse: collapse }
td, th { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
"""


def new_figure(width: float = 10.0, height: float = 4.0) -> Figure:
    """A figure [inch] that needs no display and no pyplot state."""
    return Figure(figsize=(width, height), layout="constrained")


def use_log_scale(axes: Axes) -> None:
    """With plain numbers: typesetting powers of ten would load a parser, and its fonts."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(_PlainMinorLabels())


class _PlainMinorLabels(LogFormatter):
    def __call__(self, value: float, position: int | None = None) -> str:
        is_labelled = super().__call__(value, position)  # only where the range is narrow
        return f"{value:g}" if is_labelled else ""


def add_legend(axes: Axes, handles: Sequence[Any] = (), labels: Sequence[str] = ()) -> None:
    """To the right of the plot, by default for what has a label. Users' names stay text.

    (A figure's own legend can stand outside only from Matplotlib 3.7; Jazzy comes with 3.6.)
    """
    entries = (handles, labels) if labels else axes.get_legend_handles_labels()
    columns = 1 + (len(entries[1]) - 1) // LEGEND_ROWS
    if columns <= 2:  # more would leave no room for the plot
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
        for text in axes.legend(*entries, frameon=False, **place).get_texts():
            text.set_parse_math(False)


class Report:
    """Collects a page from top to bottom. All text is escaped, so users' names stay text."""

    def __init__(self, title: str):
        self._title = html.escape(title)
        self._parts: list[str] = []

    def heading(self, text: str) -> None:
        """Begin a section."""
        self._parts.append(f"<h2>{html.escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add plain text."""
        self._parts.append(f"<p>{html.escape(text)}</p>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table; each cell is shown as `str` gives it."""

        def line(tag: str, cells: Sequence[object]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(str(c))}</{tag}>" for c in cells) + "</tr>"
            )

        body = "\n".join(line("td", row) for row in rows)
        self._parts.append(f"<table>{line('th', header)}\n{body}</table>")

    def image(self, content: bytes, media_type: str, description: str) -> None:
        """Embed an image file's content; `description` is its alternative text."""
        source = f"data:{media_type};base64,{base64.b64encode(content).decode()}"
        self._parts.append(f'<p><img alt="{html.escape(description)}" src="{source}"></p>')

    def figure(self, figure: Figure, description: str) -> None:
        """Embed a figure as a PNG, and clear it to free its memory."""
        content = io.BytesIO()
        with rc_context({"agg.path.chunksize": 1000}):  # or a long line takes tens of MB to draw
            figure.savefig(content, format="png", dpi=100)
        figure.clear()
        gc.collect(1)  # its artists refer to each other
        self.image(content.getvalue(), "image/png", description)

    def write(self, folder: Path) -> Path:
        """Write `report.html` into the folder, and return its path."""
        path = folder / "report.html"
        head = f'<meta charset="utf-8"><title>{self._title}</title><style>{_STYLE}</style>'
        body = "\n".join([f"<h1>{self._title}</h1>", *self._parts])
        write_text(path, f'<!doctype html>\n<html lang="en">{head}\n{body}\n</html>\n')
        return path
