"""A report as a notebook shows it."""

from dataclasses import dataclass, field
from html import escape
from os import PathLike

from witena._native import write_whole


@dataclass(frozen=True)
class Report:
    """One self-contained page. `html` is its text."""

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        write_whole(path, self.html.encode())

    def _repr_html_(self) -> str:
        # A frame of its own keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe title="Model report" sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'
