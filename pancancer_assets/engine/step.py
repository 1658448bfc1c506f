"""How a step of the graph is declared.

A step is a thin function that takes tables and settings and returns tables. Its signature says all
that it reads, which is what its fingerprint is made of:

- `name: pd.DataFrame` is the table of that name, narrowed to the step's own fold and epoch where both
  have them. With `| None`, the step also runs in a study that lacks the table.
- `name: Partitions` is the same, but read on demand, a partition or a few columns at a time.
- `Annotated[T, Setting("dotted.key")]` is a part of the study file. Files in it count by content.
- `Annotated[T, Assembled(function, *parts)]` is an object made from tables, settings and other such
  objects. It is shared, so read-only. A part `IfPresent(name)` is that table's `Partitions`, or None.
- `fold: str` and `epoch: int` are the partition.
- `epochs: list[int]` makes the step a generator. It is called once for a fold with the epochs that are
  missing, in order, and yields `(epoch, result)` for each. A result must not depend on which other
  epochs were asked for.
- `resume: ResumeSlot` keeps the state of unfinished work over a crash.
- `sample: T` is the partition's own settings and files, in a step that is partitioned `BySample`.
- `work: Workplace` is a folder for outside programs, and the record of what they were.

A step imports its science inside its body, which keeps the graph quick to load. Its docstring is shown in
the Dagster UI.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, get_args

from pancancer_assets.engine.versions import Definition, code_version
from pancancer_assets.lake.declare import Table
from pancancer_assets.lake.digests import digest_of
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.study.schema import Study

PROVIDED = ("fold", "epoch", "epochs", "resume", "sample", "work")


class Setting:
    """Marks a parameter as part of the study: a dotted key, or a function of the study."""

    def __init__(self, source: str | Callable[[Study], Any]) -> None:
        self.source = source
        self.name = source if isinstance(source, str) else source.__name__

    def of(self, study: Study) -> Any:
        if callable(self.source):
            return self.source(study)
        value: Any = study
        for key in self.source.split("."):
            value = getattr(value, key)
        return value


@dataclass(frozen=True)
class IfPresent:
    """A table that a study may lack, as a part of something assembled."""

    name: str


@dataclass(frozen=True)
class Matrix:
    """The vectors in a table without partitions, as a part of something assembled. Workers share them."""

    table: Table
    column: str


class Assembled:
    """Marks a parameter as `function(*parts)`."""

    def __init__(
        self, function: Callable[..., Any], *parts: Table | Matrix | IfPresent | Setting | Assembled
    ) -> None:
        self.function, self.parts = function, parts

    def all_of[Part](self, kind: type[Part]) -> Iterator[Part]:
        """Itself and its parts, however deep, that are of one kind."""
        if isinstance(self, kind):
            yield self
        for part in (each.table if isinstance(each, Matrix) else each for each in self.parts):
            if isinstance(part, Assembled):
                yield from part.all_of(kind)
            elif isinstance(part, kind):
                yield part


Seed = Annotated[int, Setting("seed")]


@dataclass(frozen=True)
class Grid:
    """A partitioning: by fold, or by fold and epoch."""

    folds: Callable[[Study], Sequence[str]]
    epochs: Callable[[Study], Sequence[int]] | None = None


@dataclass(frozen=True)
class BySample:
    """A partitioning: each sample's key, with what is its own. A change to one leaves the others fresh."""

    samples: Callable[[Study], Mapping[str, Any]]


@dataclass(frozen=True)
class Read:
    """A parameter that is one table."""

    lazy: bool = False
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    """A function that makes one or more tables."""

    name: str
    function: Callable[..., Any]
    tables: Sequence[Table]
    group: str
    over: Grid | BySample | None = None
    when: Callable[[Study], object] | None = None
    description: str | None = None
    along: Sequence[str] = ()
    threaded: Callable[[Study], object] | None = None
    reads: dict[str, Read] = field(default_factory=dict)
    settings: dict[str, Setting] = field(default_factory=dict)
    assembled: dict[str, Assembled] = field(default_factory=dict)
    provided: Sequence[str] = ()
    code: list[Definition] = field(default_factory=list)
    """Where its code starts: its function, and the functions and classes that make its arguments."""

    @cached_property
    def version(self) -> str:
        """Changes with what the step's code does, or with its tables' columns."""
        columns = {
            table.name: [(column.name, column.type) for column in table.columns] for table in self.tables
        }
        return digest_of([code_version(self.code), columns])[:16]

    @property
    def upstream(self) -> list[str]:
        """The names of the tables that the step reads."""
        parts = [table.name for table in self.parts(Table)] + [each.name for each in self.parts(IfPresent)]
        return list(dict.fromkeys([*self.reads, *parts]))

    @property
    def optional(self) -> list[str]:
        """Those of them that it can do without."""
        reads = [name for name, read in self.reads.items() if read.optional]
        return reads + [each.name for each in self.parts(IfPresent)]

    def parts[Part](self, kind: type[Part]) -> list[Part]:
        """All that is of one kind in the assembled parameters."""
        return [part for assembled in self.assembled.values() for part in assembled.all_of(kind)]


def step(
    *tables: Table,
    group: str,
    over: Grid | BySample | None = None,
    when: Callable[[Study], object] | None = None,
    uses: Iterable[Callable[..., Any]] = (),
    along: Sequence[str] = (),
    threaded: Callable[[Study], object] | None = None,
) -> Callable[[Callable[..., Any]], Step]:
    """Declare a step that returns a DataFrame for each of `tables`, as a tuple when there are several.

    `fold` and `epoch` columns are filled in from the partition. A group that starts with `mortality` or
    `response` exists only in a study with that line; `when` narrows that further. `uses` are functions
    that it is handed and calls, which count in its version. In a study for which `threaded` is true, the step
    runs alone, with every core and the GPU. `along` are tables that a selection gets with it, though it does
    not read them.
    """

    def declare(function: Callable[..., Any]) -> Step:
        parameters = inspect.signature(function).parameters
        provided = [key for key in parameters if key in PROVIDED]
        declared = Step(
            function.__name__,
            function,
            tables,
            group,
            over,
            when,
            inspect.getdoc(function),
            along=along,
            threaded=threaded,
            provided=provided,
        )
        code = [function, *uses]
        for key, parameter in parameters.items():
            parts = get_args(parameter.annotation)
            if parts and isinstance(parts[-1], Setting):
                declared.settings[key] = parts[-1]
                code += _own_classes(parts[0])
            elif parts and isinstance(parts[-1], Assembled):
                declared.assembled[key] = parts[-1]
            elif key == "sample":
                code += _own_classes(parameter.annotation)
            elif key not in PROVIDED:
                declared.reads[key] = Read(Partitions in (parameter.annotation, *parts), type(None) in parts)
        code += [assembled.function for assembled in declared.parts(Assembled)]
        declared.code.extend(map(Definition.of, code))
        return declared

    return declare


def _own_classes(annotation: Any) -> list[type]:
    """The classes of this package in a setting's type. A step may call their methods."""
    ours = isinstance(annotation, type) and annotation.__module__.startswith("pancancer_assets.")
    return [annotation] * ours + [found for part in get_args(annotation) for found in _own_classes(part)]
