"""Finds what a crate exports, and by which paths, across the crates that it re-exports from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = Any


@dataclass(frozen=True)
class Item:
    """An item of rustdoc's JSON, with the crate in which its ids have their meaning."""

    crate: Json
    json: Json

    @property
    def name(self) -> str:
        return self.json["name"]

    @property
    def kind(self) -> str:
        return next(iter(self.json["inner"]))

    @property
    def inner(self) -> Json:
        return self.json["inner"][self.kind]

    @property
    def key(self) -> tuple[int, int]:
        return id(self.crate), self.json["id"]

    @property
    def is_hidden(self) -> bool:
        return any("doc(hidden)" in str(attribute) for attribute in self.json["attrs"])

    @property
    def is_exhaustive(self) -> bool:
        return "non_exhaustive" not in self.json["attrs"]

    def child(self, number: int) -> "Item":
        return Item(self.crate, self.crate["index"][str(number)])

    def children(self, numbers: list[int]) -> list["Item"]:
        return [self.child(number) for number in numbers]


class Api:
    """The workspace's crates, as seen from outside the one called `root`."""

    def __init__(self, crates: list[Json], root: str) -> None:
        self.crates = crates
        self.roots = {(item := Item(c, c["index"][str(c["root"])])).name: item for c in crates}
        self._definitions = {
            (summary["kind"], *summary["path"]): Item(crate, crate["index"][number])
            for crate in crates
            for number, summary in crate["paths"].items()
            if summary["crate_id"] == 0 and number in crate["index"]
        }
        self.exports = sorted(self._walk(self.roots[root], root), key=lambda export: export[0])
        longest_first = sorted(self.exports, key=lambda export: -export[0].count("::"))
        self._paths = {item.key: path for path, item in longest_first if item}

    def find(self, crate: Json, number: int) -> Item | None:
        """The item that `crate` calls `number`, if the workspace defines it."""
        if (json := crate["index"].get(str(number))) and json["crate_id"] == 0:
            return Item(crate, json)
        summary = crate["paths"].get(str(number))
        return summary and self._definitions.get((summary["kind"], *summary["path"]))

    def path_of(self, item: Item) -> str | None:
        """Its shortest public path, if it has one."""
        return self._paths.get(item.key)

    def _walk(self, module: Item, prefix: str) -> Iterator[tuple[str, Item | None]]:
        """Each public path beneath `module`. What is re-exported from outside the workspace has no item."""
        for child in module.children(module.inner["items"]):
            if child.is_hidden or child.json["visibility"] != "public":
                continue
            name, item = child.name, child if child.kind != "use" else None
            if child.kind == "use":
                name, item = child.inner["name"], self.find(child.crate, child.inner["id"])
                if not item and child.inner["source"].startswith(tuple(self.roots)):
                    raise LookupError(f"cannot find {child.inner['source']}")
                if item and child.inner["is_glob"]:
                    yield from self._walk(item, prefix)
                    continue
            if item and item.is_hidden:
                continue
            yield f"{prefix}::{name}", item
            if item and item.kind == "module":
                yield from self._walk(item, f"{prefix}::{name}")
