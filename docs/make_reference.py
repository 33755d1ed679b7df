"""Write docs/commands.md from the program's own help."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from cedtool.cli.app import program
from cedtool.core.options import LengthOptions, options_of
from cedtool.discover.options import LimitOptions, MeasureOptions
from cedtool.io.options import ExcludeOptions, ReadOptions
from cedtool.words.options import WordOptions

PAGE = Path(__file__).with_name("commands.md")
SHARED = (LengthOptions, LimitOptions, ExcludeOptions, MeasureOptions, WordOptions, ReadOptions)
INTRO = """# Commands

The text of `--help`, with the options that commands share listed once at the end. Every
command takes `--quiet`. [Files and conventions](files.md) covers durations, outputs and exit codes.
""".strip()


def commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name in group.list_commands(None):
        command = group.commands[name]
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def row(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        spelling = parameter.metavar or parameter.name.upper()
    else:
        spelling = f"{', '.join(parameter.opts)} {parameter.metavar or ''}".strip()
    cells = (f"`{spelling}`", parameter.help or "")
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table(rows: list[str]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def reference() -> str:
    every = dict(commands(typer.main.get_command(program()), "cedtool"))
    uses = Counter((one.name, row(one)) for command in every.values() for one in command.params)
    usual = {name: text for (name, text), _ in reversed(uses.most_common())}
    shared = {
        group.SECTION: [usual[option.name] for option in options_of(group)] for group in SHARED
    }
    parts = [INTRO]
    for name, command in every.items():
        rows = [row(one) for one in command.params if one.name != "quiet"]
        taken = [title for title, own in shared.items() if set(own) <= set(rows)]
        rows = [one for one in rows if not any(one in shared[title] for title in taken)]
        parts += [f"## {name}", command.help.split("\b")[0].strip(), table(rows)]
        if taken:
            links = (f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in taken)
            parts.append(f"Also the {', '.join(links)}.")
    for title, rows in shared.items():
        parts += [f"## {title}", table(rows)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
