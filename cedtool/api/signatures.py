"""From a command's class of options to its Python function: signature, docstring and errors."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ForwardRef, NamedTuple, ParamSpec, TypeVar, cast

from cedtool.core.errors import CedtoolError
from cedtool.core.options import Option, Options, options_of, signature_of

Keywords = ParamSpec("Keywords")
Given = TypeVar("Given", bound=Options)
Result = TypeVar("Result")

_FLAG = re.compile(r"(?<![\w/.-])(--[a-z][a-z-]*[a-z]|-o)(?![\w-]|\.\w)(?: ([\w.]*\w|'[^']*'))?")
_ON_THE_COMMAND_LINE = re.compile(
    r"; repeatable|; - is std(?:in|out)|; exit code 3| Default: (?:standard output|print)[^.]*\."
)


class Command(NamedTuple):
    options: type[Options]
    function: Callable[..., Any]


COMMANDS: dict[str, Command] = {}


def command(
    declared: Callable[Keywords, Given],
) -> Callable[[Callable[[Given], Result]], Callable[Keywords, Result]]:
    """Turn a function of an options object into one that takes the fields of its class."""
    group = cast("type[Options]", declared)

    def decorate(job: Callable[[Given], Result]) -> Callable[Keywords, Result]:
        @functools.wraps(job)
        def function(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            with naming_keywords(group):
                return job(declared(*arguments, **keywords))

        signature, returns = signature_of(group), job.__annotations__["return"]
        function.__signature__ = signature.replace(return_annotation=returns)  # type: ignore[attr-defined]
        function.__annotations__ = {
            one.name: one.annotation for one in signature.parameters.values()
        }
        function.__annotations__["return"] = returns
        summary, title, rest = inspect.cleandoc(job.__doc__ or "").partition("Returns\n---")
        entries = "".join(_entry(option, group) for option in options_of(group))
        section = f"Parameters\n----------\n{entries}\n" if entries else ""
        function.__doc__ = f"{summary}{section}{title}{rest}"
        COMMANDS[group.COMMAND] = Command(group, function)
        return function

    return decorate


@contextmanager
def naming_keywords(group: type[Options] = Options) -> Iterator[None]:
    """Errors are raised with flags in their messages, and leave this block with keywords."""
    try:
        yield
    except CedtoolError as error:
        error.reword(as_keywords(str(error), group))
        raise


def as_keywords(text: str, group: type[Options]) -> str:
    """`text` with `min_length="4s"` in place of `--min-length 4s`."""

    def reworded(found: re.Match[str]) -> str:
        flag, value = "--output" if found[1] == "-o" else found[1], found[2]
        groups = (group, *(other.options for other in COMMANDS.values()))
        known = (option for one in groups for option in options_of(one))
        if (option := next((one for one in known if one.flag == flag), None)) is None:
            return found[0]
        named = (*option.choices, *option.metavar.split("|"), "none")
        if not value or option.kind is bool or not (value[0] in "0123456789'" or value in named):
            return f"`{option.name}`{found[0].removeprefix(found[1])}"
        is_as_typed = re.fullmatch(r"[\d.]+|'.*", value)
        return f"`{option.name}={value}`" if is_as_typed else f'`{option.name}="{value}"`'

    def as_call(found: re.Match[str]) -> str:
        return re.sub("[ -]", "_", f"`{found[1]}({found[2]}=...)`")

    return _FLAG.sub(reworded, re.sub(r"`([a-z][a-z ]+) --([\w-]+)`", as_call, text))


def _entry(option: Option, group: type[Options]) -> str:
    return _described(option, as_keywords(_ON_THE_COMMAND_LINE.sub("", option.help), group))


@functools.cache  # most commands share most options
def _described(option: Option, text: str) -> str:
    if option.choices:
        kind = f"{{{', '.join(map(repr, option.choices))}}}"
    elif isinstance(option.annotation, ForwardRef):
        kind = option.annotation.__forward_arg__
    else:
        kind = re.sub(r"\b(\w+\.)+", "", inspect.formatannotation(option.annotation))
    if not option.is_required:
        kind = kind.removesuffix(" | None")
        kind += ", optional" if option.default is None else f", default {option.default!r}"
    return f"{option.name} : {kind}\n{textwrap.indent(textwrap.fill(text, 92), '    ')}\n"
