"""YAML as plain lists, dicts and text.

A scalar stays text until its reader gives it a type, so `tip: no` names a link and `010` is ten.
A repeated key is an error, as is nesting or aliasing that would exhaust the stack or the memory.
"""

import math
import re
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer, ComposerError
from yaml.constructor import ConstructorError, SafeConstructor
from yaml.resolver import BaseResolver

MAX_DEPTH = 32
MAX_ALIASED_NODES = 100_000  # that all aliases together stand for
QUOTED_CHARACTERS = 60
_TAG = "tag:yaml.org,2002:"


def parse_yaml(text: str) -> Any:
    """The one document in `text`, or None if it is empty. Raises `yaml.YAMLError`."""
    documents = [each for each in yaml.load_all(text, _Loader) if each is not None]  # type: ignore[arg-type]
    if len(documents) > 1:
        raise yaml.YAMLError(f"it holds {len(documents)} documents, separated by ---; keep one")
    return documents[0] if documents else None


def describe_error(error: yaml.YAMLError, text: str) -> str:
    """What is wrong with `text`, in one line. It quotes the place, so that a tab or a no-break
    space shows."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark is not None:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        number = error.problem_mark.line
        line = "".join(text.split("\n")[number : number + 1])[:QUOTED_CHARACTERS]
        return f"line {number + 1}: {cause}" + (f", in {line!r}" if line else "")
    return str(error).splitlines()[0]


class _Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """libyaml's parser under PyYAML's composer, whose recursion can be bounded."""

    def __init__(self, text: str):
        CParser.__init__(self, text)
        Composer.__init__(self)
        SafeConstructor.__init__(self)
        BaseResolver.__init__(self)
        self._depth = self._aliased_nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        self._require_shallow(self._depth, event.start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._count_aliased(node, self._depth, event.start_mark)
        elif isinstance(node, yaml.MappingNode):
            _require_unique_keys(node)
        return node

    def _require_shallow(self, depth: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise ComposerError(None, None, f"it is nested deeper than {MAX_DEPTH} levels", mark)

    def _count_aliased(self, node: yaml.Node, depth: int, mark: Any) -> None:
        """Hold what an alias stands for to the limits, as if it were written out."""
        if node.end_mark is None:  # it is still being composed
            raise ComposerError(None, None, "an alias refers to itself", mark)
        self._require_shallow(depth, mark)
        self._aliased_nodes += 1
        if self._aliased_nodes > MAX_ALIASED_NODES:
            problem = f"its aliases stand for more than {MAX_ALIASED_NODES} values"
            raise ComposerError(None, None, problem, mark)
        if isinstance(node, yaml.CollectionNode):
            for item in node.value:
                child = item[1] if isinstance(node, yaml.MappingNode) else item
                self._count_aliased(child, depth + 1, mark)


def _require_unique_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise ComposerError(None, None, "a key must be a name", key.start_mark)
        if key.value in lines:
            problem = f"{key.value!r} is given twice; it is also on line {lines[key.value]}"
            raise ComposerError(None, None, problem, key.start_mark)
        lines[key.value] = key.start_mark.line + 1
        if key.tag != f"{_TAG}merge":
            key.tag = f"{_TAG}str"


def _construct_degrees(loader: SafeConstructor, node: yaml.ScalarNode) -> str:
    """`!degrees 180`, as xacro reads it, in radians."""
    try:
        return repr(math.radians(float(loader.construct_scalar(node))))
    except ValueError:
        problem = f"!degrees needs a number, got {node.value!r}"
        raise ConstructorError(None, None, problem, node.start_mark) from None


_Loader.add_implicit_resolver(f"{_TAG}null", re.compile("^(~|null|Null|NULL|)$"), [*"~nN", ""])
_Loader.add_implicit_resolver(f"{_TAG}merge", re.compile("^<<$"), ["<"])
_Loader.yaml_constructors = {
    None: SafeConstructor.construct_undefined,
    f"{_TAG}null": SafeConstructor.construct_yaml_null,
    f"{_TAG}seq": SafeConstructor.construct_yaml_seq,
    f"{_TAG}map": SafeConstructor.construct_yaml_map,
    "!degrees": _construct_degrees,
    "!radians": SafeConstructor.construct_yaml_str,
} | {_TAG + kind: SafeConstructor.construct_yaml_str for kind in ("str", "int", "float", "bool")}
