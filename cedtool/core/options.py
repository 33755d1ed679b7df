"""Declaring options. Each is one field of a frozen class, and each command has one such class.

The Python signature, the flag, the help, the keys of a batch job and the provenance all follow
from the field. This module and those that declare options import nothing heavy, for `--help`.
"""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, replace
from datetime import timedelta
from numbers import Integral, Number, Real
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    ForwardRef,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

from cedtool.core.durations import Duration
from cedtool.core.errors import UsageError

PathName = str | PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])

ANY_NUMBER = (-math.inf, math.inf)
_FRAME = ("a data frame", "DataFrame")
# What may stand in for a file, by the name of its annotation: in words, and as names of classes.
_IN_MEMORY = {
    "ResultSource": _FRAME,
    "LabelSource": _FRAME,
    "Shown": ("what another function returned", "DataFrame", "dict"),
    "Codebook": ("a codebook", "Codebook"),
    "WatchingModel": ("a model", "MotifModel", "MotifFit", "FeatureModel", "HeldModel"),
    "AnyModel": ("a model", "Model", "FeatureModel", "HeldModel"),
    "FittedModel": ("what `motifs_fit` returned", "MotifFit", "MotifModel"),
}


@dataclass(frozen=True, eq=False)
class Option:
    """What `Annotated` adds to a field's type. The `help` is written for the command line."""

    metavar: str
    help: str
    choices: Sequence[str] = ()
    within: tuple[float, float] | None = None  # inclusive
    check: Callable[[Any, str], object] | None = None  # takes the value and the flag, and raises
    flag: str = ""  # where it is not the field's name
    many: bool = False  # repeatable; implied by a `Sequence` in the type
    decides: bool = True  # false for where results go and how fast they come

    # These come from the field.
    name: str = ""
    annotation: Any = None
    default: Any = None
    is_argument: bool = False
    section: str = ""  # of the help

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    @property
    def is_positional(self) -> bool:
        """On the command line. An argument of the function that names a `flag` gets that there."""
        return self.is_argument and not self.flag

    @property
    def kind(self) -> type:
        """The type of one value as typed. Whatever may also be an object in memory is a `Path`."""
        members = _members(self.annotation)
        if any(isinstance(one, ForwardRef) or get_origin(one) is PathLike for one in members):
            return Path
        return next((kind for kind in (bool, str, float, int) if kind in members), str)

    def checked(self, value: Any) -> Any:
        """`value` in its usual form. None and an empty list ask for the default."""
        is_empty = value is None or (isinstance(value, list | tuple) and not value)
        if is_empty and not self.is_required:
            return self.default
        if isinstance(value := value.item() if _is_numpy_scalar(value) else value, timedelta):
            value = f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
        if self.many and self.kind is str:
            value = (
                [value] if isinstance(value, str) or not isinstance(value, Iterable) else [*value]
            )
        for one in value if self.many and isinstance(value, list | tuple) else [value]:
            if wanted := self._wanted_instead_of(one):
                name, kind = self.flag or f"`{self.name}`", type(one).__name__
                raise UsageError(f"{name}: this takes no {kind}. Give {wanted}.")
        if self.kind is Path:
            return (
                Path(value) if isinstance(value, str) and self.decides and not self.many else value
            )
        if self.many:
            return [str(one) for one in value]
        if self.choices:
            return one_of(value, self.choices, self.flag)
        if self.within:
            value = self._number(value, *self.within)
        if self.check:
            self.check(value, self.flag)
        return value

    def _wanted_instead_of(self, value: Any) -> str:
        """What to give, or "" if `value` has a right type. Recordings are checked when read."""
        if self.kind is bool:
            return "" if isinstance(value, int) else "True or False"
        if self.kind is str:
            if self.many or self.check or int in _members(self.annotation):
                return "" if isinstance(value, str | Number) else "text or a number"
            return "" if isinstance(value, str) else "text"
        if self.kind is not Path:
            return "" if isinstance(value, Real) and not isinstance(value, bool) else "a number"
        names = getattr(self.annotation, "__forward_arg__", "").split(" | ")
        if isinstance(value, str | PathLike) or names[0] in ("Input", "Inputs"):
            return ""
        words, *classes = next((_IN_MEMORY[one] for one in names if one in _IN_MEMORY), [""])
        is_right = any(one.__name__ in classes for one in type(value).__mro__)
        return "" if is_right else f"a path or {words}" if words else "a path"

    def _number(self, value: Any, low: float, high: float) -> float:
        is_number = isinstance(value, Integral) or math.isfinite(value)
        if is_number and low <= value <= high and (self.kind is float or value == int(value)):
            return float(value) if self.kind is float else int(value)
        wanted = f"a {'whole' if self.kind is int else 'finite'} number"
        if low > -math.inf:
            wanted += f" from {low:,g} to {high:,g}" if high < math.inf else f" of {low:g} or more"
        raise UsageError(f"{self.flag}: {value} is out of range. Give {wanted}.")


def _is_numpy_scalar(value: object) -> bool:
    return any(one.__name__ == "generic" for one in type(value).__mro__)


def choice(choices: Sequence[str], help: str) -> Option:
    metavar = "|".join(choices)
    return Option(metavar if len(metavar) < 28 else "NAME", help, choices)


def duration(help: str) -> Option:
    return Option("D", help, check=Duration.parse)


def switch(help: str) -> Option:
    return Option("", help)


def destination(metavar: str, help: str) -> Option:
    return Option(metavar, help, decides=False)


@dataclass_transform(frozen_default=True)
class Options:
    """Checks its values when it is made. A subclass adds checks across fields in `check`.

    The options that a class declares are in its `SECTION` of the help, or else in the first.
    """

    COMMAND: ClassVar[str] = ""
    SECTION: ClassVar[str] = ""

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        # Generating methods for every command's class would take a twentieth of a short run.
        dataclass(init=False, repr=False, eq=False, kw_only=kw_only)(cls)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        given = signature_of(type(self)).bind(*arguments, **keywords).arguments
        for option in options_of(type(self)):
            vars(self)[option.name] = option.checked(given.get(option.name, option.default))
        for group in reversed(type(self).__mro__):
            if "check" in vars(group):
                vars(group)["check"](self)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{name} cannot be changed")

    def given(self, *among: "type[Options] | str") -> dict[str, Any]:
        """The values that differ from their defaults, of these groups and names or else of all."""
        names = {
            name
            for one in among or [type(self)]
            for name in ([one] if isinstance(one, str) else (own.name for own in options_of(one)))
        }
        return {
            option.name: value
            for option in options_of(type(self))
            if option.name in names
            and _differs(value := getattr(self, option.name), option.default)
        }


def _cached(function: Function) -> Function:
    """With its types kept: mypy doubts that a class is hashable."""
    return cast("Function", functools.cache(function))


@_cached
def options_of(group: type[Options]) -> tuple[Option, ...]:
    """The arguments, the class's own options, and then those of each group that it inherits."""
    by_name = getattr(group, "__dataclass_fields__", {})
    sections: dict[str, str] = {}
    for one in group.__mro__:
        for name in inspect.get_annotations(one):
            sections.setdefault(name, vars(one).get("SECTION", ""))
    declared = [
        _option_of(by_name[name], section)
        for name, section in sections.items()
        if name in by_name and get_origin(by_name[name].type) is Annotated
    ]
    return tuple(sorted(declared, key=lambda option: not option.is_argument))


@functools.cache
def _option_of(field: Field[Any], section: str) -> Option:
    annotation, option = get_args(field.type)
    is_sequence = any(get_origin(one) is Sequence for one in _members(annotation))
    completed: Option = replace(
        option,
        name=field.name,
        annotation=annotation,
        default=field.default,
        is_argument=not field.kw_only,
        flag=option.flag or (flag_of(field.name) if field.kw_only else ""),
        many=option.many or is_sequence,
        section=section,
    )
    return completed


@_cached
def signature_of(group: type[Options]) -> inspect.Signature:
    kinds = inspect.Parameter
    return inspect.Signature([
        inspect.Parameter(
            option.name,
            kinds.POSITIONAL_OR_KEYWORD if option.is_argument else kinds.KEYWORD_ONLY,
            default=kinds.empty if option.is_required else option.default,
            annotation=getattr(option.annotation, "__forward_arg__", option.annotation),
        )
        for option in options_of(group)
    ])  # fmt: skip


def agreed(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The entries that are the same in all tables."""
    first = tables[0] if tables else {}
    return {key: value for key, value in first.items() if all(t.get(key) == value for t in tables)}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def one_of(value: str | None, choices: Sequence[str], flag: str) -> str:
    """`value` in lower case, or for None the first choice."""
    chosen = choices[0] if value is None else str(value).strip().lower()
    if chosen not in choices:
        raise UsageError(f"{flag}: {value!r} is unknown. Choose from {', '.join(choices)}.")
    return chosen


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _differs(value: Any, default: Any) -> bool:
    """Without `!=` on arrays and data frames."""
    return bool(value != default) if isinstance(value, Real | str) else value is not default


Seed = Annotated[int, Option("S", "The seed of all random choices.", within=(0, math.inf))]
Jobs = Annotated[
    int | None,
    Option("N", "Threads. Default: all processors.", within=(1, math.inf), decides=False),
]
TableOutput = Annotated[
    PathName | None,
    destination("FILE", "A .parquet, .csv, .tsv or .jsonl file. Default: standard output."),
]
Stats = Annotated[
    PathName | None, destination("FILE", "Write the search's time and memory as JSON.")
]
MinLength = Annotated[
    str | None, duration("The shortest segment, such as 4.8s or 120f. The run states its default.")
]


def parse_max_length(text: str, flag: str = "--max-length") -> Duration | None:
    return None if str(text).strip().lower() == "none" else Duration.parse(text, flag)


class LengthOptions(Options, kw_only=True):
    SECTION = "Length options"

    min_length: MinLength = None
    max_length: Annotated[
        str | None, Option("D|none", "The longest segment.", check=parse_max_length)
    ] = None
