"""A study's result as a file: JSON, or one HTML page that loads nothing and runs nothing."""

from abc import ABC, abstractmethod
from html import escape
from pathlib import Path

import msgspec

from likemind.lab.report.plots import svg
from likemind.lab.report.sections import Bars, Section

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2025; background: #fff; max-width: 72rem;
       margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .5rem }
p { color: #4a525c; margin: .4rem 0; max-width: 52rem }
.table, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: .6rem }
th, td { padding: .25rem 1.2rem .25rem 0; text-align: left; border-bottom: 1px solid #e3e6ea }
th { border-color: #1c2025; vertical-align: bottom }
td:not(:last-child) { white-space: pre }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
         gap: 1rem 3rem }
figure { margin: 1rem 0 0 }
figcaption { font-weight: 600; margin-bottom: .4rem }
svg text { font-size: 12px; fill: #333a42 }
details { margin-top: 2rem }
"""


class Report(ABC):
    """The base of the dataclasses that `evaluate`, `audit` and `reproduce` return."""

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def sections(self) -> list[Section]: ...

    def json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()

    def html(self) -> str:
        title = escape(self.title())
        return "\n".join(
            [
                '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>",
                *(_section(section) for section in self.sections()),
                "<details><summary>Every setting and figure, as JSON</summary>",
                f"<pre>{escape(self.json(), quote=False)}</pre></details>\n</html>\n",
            ]
        )

    def write(self, path: Path | str) -> None:
        """JSON if the name ends in `.json`, and otherwise the page."""
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.json() if path.suffix.lower() == ".json" else self.html(), encoding="utf-8")


def _section(section: Section) -> str:
    parts = [f"<h2>{escape(section.title)}</h2>"]
    if section.rows:
        head = "".join(f"<th>{escape(heading)}</th>" for heading in section.headings)
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in section.rows)
        body = "\n".join(f"<tr>{row}</tr>" for row in rows)
        parts.append(f'<div class="table"><table>\n<tr>{head}</tr>\n{body}\n</table></div>')
    parts += (f"<p>{escape(note)}</p>" for note in section.notes)
    figures = "\n".join(
        f"<figure><figcaption>{escape(plot.title)}</figcaption>\n{svg(plot)}</figure>"
        for plot in section.plots
        if (plot.bars if isinstance(plot, Bars) else any(plot.lines.values()))
    )
    return "\n".join([*parts, f'<div class="plots">{figures}</div>'])
