"""Settings from `name:=value` words and from parameter files, matched to nodes as ROS does.

This module imports no ROS, so that every command can use it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from arm_learning.nodes.registry import NODES
from arm_learning.runtime.settings import SIMULATION_NAMESPACE, DriverSettings
from arm_learning.settings import InputError
from arm_learning.user_files import notify, read_yaml, reading

PARAMETERS = "ros__parameters"
# Every ROS node has these. They are none of our settings.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Section(NamedTuple):
    """The values in a parameter file for the nodes that `pattern`, such as `/left/**`, matches."""

    pattern: str
    values: dict[str, Any]

    def nodes(self, namespaces: Iterable[str]) -> set[str]:
        """Those of our nodes that it applies to, in any of these namespaces."""
        pattern = _tokens(self.pattern)
        return {
            node
            for namespace in namespaces
            for node in NODES
            if _matches(pattern, [*_tokens(namespace), node])
        }


def parse_assignments(arguments: Iterable[str]) -> dict[str, Any]:
    """Read `name:=value` words. Values stay text until a declaration gives them a type."""
    values: dict[str, Any] = {}
    for argument in arguments:
        name, separator, value = argument.partition(":=")
        if not separator:
            raise InputError(f"expected name:=value, got {argument!r}")
        values[name] = value
    return with_params_file(values)


def with_params_file(values: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the entry `params_file` by that file's values, which the other entries override.

    The file holds `name: value` lines, bare or in the sections of a ROS parameter file.
    """
    given = dict(values)
    name = given.pop("params_file", "")
    if not name:
        return given
    with reading("params_file", name) as path:
        sections = _read_sections(read_yaml(path))
        namespaces = _namespaces(sections, given)
        merged = _merge(sections, namespaces)
        others = [each.pattern for each in sections if not each.nodes(namespaces)]
        if others and not merged:
            raise InputError(
                f"none of its sections ({', '.join(others)}) matches a node of ours in namespace "
                f"{namespaces[-1]}; set namespace, or name the section /**"
            )
    if others:
        notify(f"params_file {name}: skipped {', '.join(others)}, for other nodes or namespaces")
    if not merged:
        notify(f"params_file {name}: it sets nothing")
    unused = [key for key in merged if key.startswith(ROS_PARAMETERS)]
    if merged.get("params_file"):
        unused.append("params_file")
    if unused:
        notify(f"params_file {name}: {', '.join(unused)} has no effect here")
    return {key: value for key, value in merged.items() if key not in unused} | given


def _read_sections(content: Any) -> list[Section]:
    """In the file's order. Bare values come first, and are for every node."""
    if not isinstance(content, dict | None):
        raise InputError("it must hold `name: value` lines")
    bare, sections = {}, []
    for name, value in (content or {}).items():
        found = list(_sections_under("", {name: value})) if _has_parameters({name: value}) else []
        if not found and name.startswith("/"):
            raise InputError(f"section {name} lacks its line `{PARAMETERS}:`")
        if not found:
            bare[name] = value
        sections += found
    return [Section("/**", bare), *sections]


def _has_parameters(content: Any) -> bool:
    if not isinstance(content, dict):
        return False
    return PARAMETERS in content or any(map(_has_parameters, content.values()))


def _sections_under(prefix: str, content: dict[str, Any]) -> Iterator[Section]:
    """A namespace may be spelt as nested keys, or as one with slashes."""
    for name, value in content.items():
        if name == PARAMETERS and isinstance(value, dict | None):
            yield Section(prefix or "/**", value or {})
        elif _has_parameters(value):
            yield from _sections_under(f"{prefix}/{name.strip('/')}", value)
        else:
            raise InputError(f"{name} must be indented under `{PARAMETERS}:`, as `name: value`")


def _namespaces(sections: list[Section], given: Mapping[str, Any]) -> list[str]:
    """Where the nodes will be. A simulation that is given no namespace also takes the sections
    for the root one, so that one file serves a real arm and its rehearsal."""
    namespace = given.get("namespace")
    if not namespace:
        values = _merge(sections, ["/"]) | dict(given)
        namespace = values.get("namespace")
        backend = values.get("backend", DriverSettings.backend)
        if not namespace and DriverSettings(backend=backend).simulated:
            return ["/", f"/{SIMULATION_NAMESPACE}"]
    return ["/" + str(namespace or "").strip("/")]


def _merge(sections: list[Section], namespaces: list[str]) -> dict[str, Any]:
    """A later section overrides an earlier one. All nodes of a run share its settings, so two
    nodes cannot be given different values."""
    merged: dict[str, Any] = {}
    sources: dict[str, tuple[str, set[str]]] = {}
    for section in sections:
        nodes = section.nodes(namespaces)
        if not nodes:
            continue
        for name, value in section.values.items():
            earlier, earlier_nodes = sources.get(name, (section.pattern, nodes))
            if nodes.isdisjoint(earlier_nodes) and merged[name] != value:
                raise InputError(
                    f"{earlier} and {section.pattern} differ in {name}, but the nodes of a run "
                    "share their settings"
                )
            merged[name], sources[name] = value, (section.pattern, nodes)
    return merged


def _tokens(name: str) -> list[str]:
    return [token for token in name.split("/") if token]


def _matches(pattern: list[str], name: list[str]) -> bool:
    """ROS's rule: `*` stands for one token of a node's full name, and `**` for any number."""
    matched = {0}  # the numbers of tokens that the pattern so far can stand for
    for token in pattern:
        if token == "**" and matched:
            matched = set(range(min(matched), len(name) + 1))
        else:
            matched = {n + 1 for n in matched if n < len(name) and token in ("*", name[n])}
    return len(name) in matched
