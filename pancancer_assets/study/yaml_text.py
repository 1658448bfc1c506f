"""YAML as a person writes it: small, shallow, and with no key twice."""

from typing import IO, Any

import yaml

MAX_DEPTH = 20
MAX_VALUES = 50_000
LETTERS_PER_VALUE = 100


def parse_yaml(source: str | IO[bytes]) -> Any:
    """The value, in which no two parts are the same object. Every fault is a `yaml.YAMLError`."""
    return yaml.load(source, _Loader)


class _Loader(yaml.SafeLoader):
    """Measures the document as it is read, with each alias counted as all that it stands for."""

    def __init__(self, source: str | IO[bytes]) -> None:
        super().__init__(source)
        self.depth = self.values = 0
        self.finished: set[yaml.Node] = set()

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()
        self.depth += 1
        self._refuse_excess(self.depth, event.start_mark)
        node = super().compose_node(parent, index)
        assert node
        if not isinstance(event, yaml.AliasEvent):
            self.finished.add(node)
            self.values += _size(node)
            _refuse_repeated_keys(node)
        elif node in self.finished:
            self._count(node, self.depth, event.start_mark)
        else:
            raise _fault("an alias is used inside its own anchor", event.start_mark)
        self.depth -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """An alias gets a copy, so that overriding one of its uses leaves the others alone."""
        self.constructed_objects.pop(node, None)
        try:
            return super().construct_object(node, deep)
        except ValueError, LookupError, AttributeError:
            raise _fault(f"this is no {node.tag.rpartition(':')[2]}", node.start_mark) from None

    def _count(self, node: yaml.Node, depth: int, mark: Any) -> None:
        self.values += _size(node)
        self._refuse_excess(depth, mark)
        for item in node.value if isinstance(node, yaml.CollectionNode) else ():
            for child in item if isinstance(item, tuple) else [item]:
                self._count(child, depth + 1, mark)

    def _refuse_excess(self, depth: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise TooLarge(problem=f"it is nested more than {MAX_DEPTH} deep", problem_mark=mark)
        if self.values > MAX_VALUES:
            problem = f"it has more than {MAX_VALUES:,} values, with its aliases written out"
            raise TooLarge(problem=problem, problem_mark=mark)


class TooLarge(yaml.MarkedYAMLError):
    """Valid YAML that is far larger than any settings."""


def _size(node: yaml.Node) -> int:
    return 1 + (len(node.value) // LETTERS_PER_VALUE if isinstance(node, yaml.ScalarNode) else 0)


def _refuse_repeated_keys(node: yaml.Node) -> None:
    """YAML would silently keep the last."""
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if str(key.value) in seen:
            raise _fault(f"{key.value!r} appears twice", key.start_mark)
        seen.add(str(key.value))


def _fault(problem: str, mark: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
