"""How results show in a notebook. All that comes from users' data is shown as text."""

from collections.abc import Iterable, Mapping
from html import escape


def as_html(
    title: str, rows: Mapping[str, Mapping[str, str]] | None = None, remarks: Iterable[str] = ()
) -> str:
    """A title, a table whose `rows` have their cells under their headings, and some sentences.

    >>> as_html("<b>")
    '<div class="tex2jax_ignore mathjax_ignore"><p><b>&lt;b&gt;</b></p></div>'
    """
    parts = [f"<p><b>{escape(title)}</b></p>"]
    if rows:
        head = _cells("th", ["", *next(iter(rows.values()))])
        body = "".join(
            f"<tr>{_cells('th', [name])}{_cells('td', row.values())}</tr>"
            for name, row in rows.items()
        )
        parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
    parts += [f"<div>{escape(remark)}</div>" for remark in remarks]
    # Without these classes, Jupyter would set what lies between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
