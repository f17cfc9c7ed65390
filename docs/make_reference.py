"""Write docs/reference.md from the docstrings of the public names. `make reference` runs this."""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import workbench
import workbench.places
import workbench.plots

_PREFACE = """# Reference

This page is made from the docstrings by `make reference`. It has all that is public: the first
names are imported from `workbench`, the place model's from `workbench.places`, and the maps and
charts from `workbench.plots`. The examples of `Workspace` follow one another, on a
small town with one run."""


@dataclass(frozen=True)
class Member:
    name: str
    signature: str | None
    """It is None for an attribute or a property."""
    docstring: str


def reference() -> str:
    sections = [_PREFACE]
    for package in (workbench, workbench.places, workbench.plots):
        for name in package.__all__:
            public = getattr(package, name)
            if inspect.isclass(public) or inspect.isfunction(public):
                sections += _describe(name, public)
    return "\n\n".join(filter(None, sections)) + "\n"


def members(cls: type) -> Iterator[Member]:
    """A class's public attributes and methods, in the order of its source."""
    for base in reversed(cls.__mro__):
        if base.__module__.startswith(f"{cls.__module__}."):  # a class that is split into modules
            yield from _own_members(base)
    yield from _own_members(cls)


def _own_members(cls: type) -> Iterator[Member]:
    for node, following in pairwise([*_definition(cls).body, None]):
        if isinstance(node, ast.AnnAssign):
            is_documented = isinstance(following, ast.Expr)
            docstring = inspect.cleandoc(following.value.value) if is_documented else ""
            member = Member(node.target.id, None, docstring)
        elif isinstance(node, ast.FunctionDef) and (docstring := ast.get_docstring(node)):
            is_property = any("property" in ast.unparse(d) for d in node.decorator_list)
            member = Member(node.name, None if is_property else _signature(node), docstring)
        else:
            continue
        if not member.name.startswith("_"):
            yield member


def _describe(name: str, public: type) -> Iterator[str]:
    definition = _definition(public)
    yield f"## {name}"
    if inspect.isfunction(public):
        yield f"`{_signature(definition)}`"
    yield _markdown(ast.get_docstring(definition) or "")
    found = list(members(public)) if inspect.isclass(public) else []
    if attributes := [member for member in found if member.signature is None]:
        rows = (f"| `{each.name}` | {' '.join(each.docstring.split())} |" for each in attributes)
        yield "\n".join(["| Attribute | Meaning |", "|---|---|", *rows])
    for method in (member for member in found if member.signature):
        yield f"### {name}.{method.name}\n\n`{method.signature}`\n\n{_markdown(method.docstring)}"


def _definition(public: type) -> ast.ClassDef | ast.FunctionDef:
    return ast.parse(dedent(inspect.getsource(public))).body[0]


def _signature(function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"{function.name}({re.sub(r'^(self|cls)(, )?', '', ast.unparse(function.args))})"


def _markdown(docstring: str) -> str:
    """Turn numpydoc's sections into Markdown."""
    summary, *sections = re.split(r"\n+(\w+)\n-{4,}\n", docstring)
    parts = [summary]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title.startswith("Example"):
            parts.append(f"```pycon\n{body}\n```")
        elif re.search(r"^ {4}", body, re.MULTILINE):
            items = re.findall(r"^(\S.*)\n((?: +.*\n?)+)", body, re.MULTILINE)
            bullets = (f"- `{name}`: {' '.join(text.split())}" for name, text in items)
            parts += [f"**{title}**", "\n".join(bullets)]
        else:
            parts.append(f"**{title}:** {body}")
    return "\n\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
