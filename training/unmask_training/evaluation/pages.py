"""Fills a page's template. It is apart from the plots, whose library writes in the home folder once imported."""

from pathlib import Path

import jinja2

from unmask.files import replacing


def write_page(out: Path, template: str, **values: object) -> Path:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parents[1]), autoescape=True)
    with replacing(out) as path:
        path.write_text(pages.get_template(template).render(values), "utf-8")
    return out
