"""Writes rustdoc's types, bounds and generics as Rust that a program outside the workspace could contain."""

from dataclasses import dataclass, field

from exports import Api, Json

# Rustdoc names an item by the module that defines it, which is often private. These modules export such items.
# Any other item is taken from the root of its crate, or from a top module of `std`.
PUBLIC_MODULES = {
    "actix_http::body": "actix_web::body",
    "futures_core::future": "futures_util::future",
    "futures_core::stream": "futures_util",
    "serde_core": "serde",
    "serde_core::de": "serde::de",
    "serde_json::raw": "serde_json::value",
}


class Unnameable(Exception):
    """A type or trait has no public path."""


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


@dataclass(frozen=True)
class Generics:
    """Generic parameters, with all of their bounds moved to the `where` clause."""

    lifetimes: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    predicates: list[str] = field(default_factory=list)

    def __add__(self, other: "Generics") -> "Generics":
        return Generics(
            self.lifetimes + other.lifetimes,
            self.parameters + other.parameters,
            self.predicates + other.predicates,
        )

    @property
    def declared(self) -> str:
        return angled(self.lifetimes + self.parameters)

    @property
    def names(self) -> list[str]:
        return [parameter.removeprefix("const ").split(":")[0] for parameter in self.parameters]

    @property
    def turbofish(self) -> str:
        return f"::{angled(self.names)}" if self.names else ""

    @property
    def where(self) -> str:
        return f" where {', '.join(self.predicates)}" if self.predicates else ""


@dataclass(frozen=True)
class Syntax:
    api: Api
    crate: Json
    # What to write for `Self`, and for a lifetime that the source leaves out.
    self_type: str = "Self"
    elided: str | None = None

    def name(self, number: int) -> str:
        if item := self.api.find(self.crate, number):
            if path := self.api.path_of(item):
                return path
            raise Unnameable(item.name)
        summary = self.crate["paths"].get(str(number))
        if not summary or summary["path"][0] in self.api.roots:
            raise Unnameable(summary["path"][-1] if summary else number)
        *modules, name = summary["path"]
        defined = "::".join(modules) + "::"
        if known := [module for module in PUBLIC_MODULES if defined.startswith(f"{module}::")]:
            return f"{PUBLIC_MODULES[max(known, key=len)]}::{name}"
        if modules[0] in ("alloc", "core", "std"):
            return f"std::{modules[1]}::{name}"
        return f"{modules[0]}::{name}"

    def lifetime(self, name: str | None) -> str | None:
        return self.elided or name if name in (None, "'_") else name

    def path(self, path: Json, constraints: list[str] | None = None) -> str:
        arguments = path["args"] or {"angle_bracketed": {"args": [], "constraints": []}}
        if call := arguments.get("parenthesized"):
            # A closure's signature has elided lifetimes of its own.
            inner = Syntax(self.api, self.crate, self.self_type)
            output = f" -> {inner.type(call['output'])}" if call["output"] else ""
            return f"{self.name(path['id'])}({', '.join(map(inner.type, call['inputs']))}){output}"
        parts = [self.argument(argument) for argument in arguments["angle_bracketed"]["args"]]
        for constraint in arguments["angle_bracketed"]["constraints"]:
            match constraint["binding"]:
                case {"equality": term}:
                    parts.append(f"{constraint['name']} = {self.type(term['type'])}")
                case binding:
                    parts.append(f"{constraint['name']}: {self.bounds(binding['constraint'])}")
        return self.name(path["id"]) + angled(parts + (constraints or []))

    def argument(self, argument: Json) -> str:
        match argument:
            case {"lifetime": name}:
                return self.lifetime(name) or name
            case {"const": constant}:
                return constant["expr"]
        return self.type(argument["type"])

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def bound(self, bound: Json) -> str:
        match bound:
            case {"outlives": name}:
                return self.lifetime(name) or name
            case {"use": captured}:
                names = [self.lifetime(each.get("lifetime", each.get("param"))) for each in captured]
                return f"use<{', '.join(map(str, names))}>"
        bound = bound["trait_bound"]
        return ("?" if bound["modifier"] == "maybe" else "") + self.ranked(bound)

    def ranked(self, bound: Json) -> str:
        return binder(bound["generic_params"]) + self.path(bound["trait"])

    def type(self, json: Json) -> str:
        match json:
            case {"generic": "Self"}:
                return self.self_type
            case {"generic": name} | {"primitive": name}:
                return "!" if name == "never" else name
            case {"resolved_path": path}:
                return self.path(path)
            case {"tuple": parts}:
                return tuple_of([self.type(part) for part in parts])
            case {"slice": element}:
                return f"[{self.type(element)}]"
            case {"array": array}:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case {"impl_trait": bounds}:
                return f"impl {self.bounds(bounds)}"
            case {"dyn_trait": {"traits": traits, "lifetime": lifetime}}:
                outlives = [self.lifetime(lifetime) or lifetime] if lifetime else []
                return "dyn " + " + ".join([*map(self.ranked, traits), *outlives])
            case {"borrowed_ref": reference}:
                lifetime, target = self.lifetime(reference["lifetime"]), self.type(reference["type"])
                if target.startswith(("dyn ", "impl ")) and " + " in target:
                    target = f"({target})"
                return f"&{f'{lifetime} ' if lifetime else ''}{'mut ' * reference['is_mutable']}{target}"
            case {"qualified_path": {"self_type": owner, "trait": trait, "name": name}}:
                return f"<{self.type(owner)} as {self.path(trait)}>::{name}"
            case {"function_pointer": {"sig": signature, "generic_params": lifetimes}}:
                inner = Syntax(self.api, self.crate, self.self_type)
                inputs = ", ".join(inner.type(type_) for _, type_ in signature["inputs"])
                return f"{binder(lifetimes)}fn({inputs}) -> {inner.output(signature)}"
        raise NotImplementedError(json)

    def output(self, signature: Json) -> str:
        return self.type(signature["output"]) if signature["output"] else "()"

    def generics(self, json: Json) -> Generics:
        generics = Generics()
        for parameter in json["params"]:
            name = parameter["name"]
            match parameter["kind"]:
                case {"lifetime": {"outlives": outlives}}:
                    generics.lifetimes.append(name)
                    generics.predicates.extend(f"{name}: {other}" for other in outlives)
                case {"const": constant}:
                    generics.parameters.append(f"const {name}: {self.type(constant['type'])}")
                # A synthetic parameter stands for an `impl Trait` argument.
                case {"type": {"is_synthetic": False, "bounds": bounds}}:
                    generics.parameters.append(name)
                    generics.predicates.extend([f"{name}: {self.bounds(bounds)}"] if bounds else [])
        for predicate in json["where_predicates"]:
            if outlives := predicate.get("lifetime_predicate"):
                generics.predicates.append(f"{outlives['lifetime']}: {' + '.join(outlives['outlives'])}")
            else:
                bound = predicate["bound_predicate"]
                subject = binder(bound["generic_params"]) + self.type(bound["type"])
                generics.predicates.append(f"{subject}: {self.bounds(bound['bounds'])}")
        return generics


def binder(lifetimes: list[Json]) -> str:
    return f"for{angled([lifetime['name'] for lifetime in lifetimes])} " if lifetimes else ""


def tuple_of(parts: list[str]) -> str:
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"
