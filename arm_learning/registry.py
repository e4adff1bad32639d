"""Tables of parts that a setting chooses by name."""

import pkgutil
from typing import Generic, TypeVar

T = TypeVar("T")


class Registry(dict[str, str], Generic[T]):
    """Maps a name to "module:attribute", where the attribute is a `T`.

    Listing the names imports nothing, so `--help` does not wait for the parts, and a run imports
    only those that it uses.
    """

    def load(self, name: str) -> T:
        """Import and return the part of this name."""
        part: T = pkgutil.resolve_name(self[name])
        return part
