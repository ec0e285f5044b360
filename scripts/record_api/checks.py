"""Turns each exported item into lines of Rust that compile only while the item can be used as it can today.

A value is put in a tuple before its type is checked, because Rust does not coerce inside a tuple that already exists.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from exports import Api, Item, Json
from syntax import Generics, Syntax, Unnameable, angled, tuple_of

# The compiler implements these, and a stable program cannot name them.
UNSTABLE_TRAITS = ("Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin")


@dataclass(frozen=True)
class Check:
    code: str
    # Rustdoc does not say whether this holds, so it is kept only if it compiles.
    is_guess: bool = False


def scoped(items: str, is_guess: bool = False) -> Check:
    return Check(f"const _: () = {{ {items} }};", is_guess)


def checks_of(api: Api) -> list[Check]:
    checks = []
    for path, item in api.exports:
        checks.append(Check(f"use {path} as _;"))
        if item:
            checks.extend(of_item(Syntax(api, item.crate), path, item))
    return checks + of_trait_impls(api)


def of_item(syntax: Syntax, path: str, item: Item) -> Iterator[Check]:
    match item.kind:
        case "function":
            yield from of_function(syntax, path, item, Generics())
        case "constant":
            yield of_constant(syntax, path, item, Generics())
        case "type_alias":
            yield of_alias(syntax, path, item)
        case "struct" | "enum":
            yield from of_type(syntax, path, item)
        case "trait":
            yield from of_trait(syntax, path, item)
        case kind if kind != "module":
            raise NotImplementedError(f"{path} is a {kind}")


def of_constant(syntax: Syntax, path: str, item: Item, outer: Generics) -> Check:
    body = f"let it = ({path},); let _: ({syntax.type(item.inner['type'])},) = it;"
    return scoped(f"fn check{outer.declared}(){outer.where} {{ {body} }}")


def of_alias(syntax: Syntax, path: str, item: Item) -> Check:
    generics = syntax.generics(item.inner["generics"])
    alias, meaning = path + angled(generics.lifetimes + generics.names), syntax.type(item.inner["type"])
    return scoped(f"fn check{generics.declared}(it: ({alias},)) -> ({meaning},) {{ it }}")


def of_function(syntax: Syntax, path: str, item: Item, outer: Generics) -> Iterator[Check]:
    """Calls it with arguments of its own types, and requires its own type of result."""
    signature, header = item.inner["sig"], item.inner["header"]
    own = syntax.generics(item.inner["generics"])
    generics, inputs, arguments = outer + own, [], []
    for index, (_, type_) in enumerate(signature["inputs"]):
        try:
            inputs.append(f"a{index}: {syntax.type(type_)}")
            arguments.append(f"a{index}")
        except Unnameable:
            arguments.append(untyped_closure(type_))
    call = f"{path}{own.turbofish}({', '.join(arguments)})"
    try:
        output = syntax.output(signature)
    except Unnameable:
        yield scoped(
            f"fn check{generics.declared}({', '.join(inputs)}){generics.where} {{ let _ = {call}; }}"
        )
        return
    match signature["inputs"]:
        # A method's result borrows from `self`. In a plain function, that has to be spelled out.
        case [["self", {"borrowed_ref": {"lifetime": None}}], *_]:
            if (borrowed := replace(syntax, elided="'this").output(signature)) != output:
                generics, output = Generics(["'this"]) + generics, borrowed
                inputs[0] = inputs[0].replace("&", "&'this ", 1)
    head = f"fn check{generics.declared}({', '.join(inputs)})"
    qualifiers = "const " * header["is_const"] + "async " * header["is_async"]
    body = f"let it = ({call}{'.await' * header['is_async']},); it"
    yield scoped(f"{qualifiers}{head} -> ({output},){generics.where} {{ {body} }}")
    if header["is_async"] or output.startswith("impl "):
        # An opaque result is `Send` if its contents are, and callers come to rely on that.
        body = f"fn send(_: impl Send) {{}} send({call});"
        yield scoped(f"{head}{generics.where} {{ {body} }}", is_guess=True)
        if generics.names or "impl " in head:
            # It may be so only when the caller's own types are.
            generics += Generics(predicates=[f"{name}: Send + Sync" for name in generics.names])
            head = head.replace("impl ", "impl Send + Sync + ")
            yield scoped(f"{head}{generics.where} {{ {body} }}", is_guess=True)


def untyped_closure(type_: Json) -> str:
    """An argument for an `impl Fn` whose parameters a caller cannot name."""
    call = type_["impl_trait"][0]["trait_bound"]["trait"]["args"]["parenthesized"]
    return f"|{', '.join('_' for _ in call['inputs'])}| unreachable!()"


def of_type(syntax: Syntax, path: str, item: Item) -> Iterator[Check]:
    generics = syntax.generics(item.inner["generics"])
    type_ = syntax.name(item.json["id"]) + angled(generics.lifetimes + generics.names)
    syntax, impls = replace(syntax, self_type=type_), item.children(item.inner["impls"])
    # Fields cannot be moved out of a type that has a destructor.
    borrow = "&" * any((impl.inner["trait"] or {}).get("path") == "Drop" for impl in impls)

    def matching(arms: str) -> Check:
        return scoped(
            f"fn check{generics.declared}(it: {borrow}{type_}){generics.where} {{ match it {{ {arms} }} }}"
        )

    if item.kind == "struct":
        yield matching(arm(syntax, path, item, borrow))
    else:
        variants = [variant for variant in item.children(item.inner["variants"]) if not variant.is_hidden]
        for variant in variants:
            rest = " _ => {}" * (len(item.inner["variants"]) > 1 or not item.is_exhaustive)
            yield matching(arm(syntax, f"{path}::{variant.name}", variant, borrow) + rest)
        if item.is_exhaustive and len(variants) == len(item.inner["variants"]):
            yield matching(" | ".join(f"{path}::{variant.name} {{ .. }}" for variant in variants) + " => {}")
    for impl in impls:
        if not impl.inner["trait"] and not impl.is_hidden:
            inner = replace(syntax, self_type=syntax.type(impl.inner["for"]))
            outer = inner.generics(impl.inner["generics"])
            yield from of_members(inner, f"<{inner.self_type}>", impl, outer)


def arm(syntax: Syntax, path: str, item: Item, borrow: str) -> str:
    """A match arm for a struct or variant. Where its pattern needs no `..`, a literal can build it too."""
    match item.inner["kind"]:
        case {"plain": shape} | {"struct": shape}:
            numbers, is_whole = shape["fields"], not shape["has_stripped_fields"]
        case {"tuple": numbers}:
            is_whole = None not in numbers
        case _:
            numbers, is_whole = [], True
    fields = [field for field in item.children([n for n in numbers if n is not None]) if not field.is_hidden]
    is_whole = is_whole and item.is_exhaustive and len(fields) == len(numbers)
    names = [f"f{field.name}" if field.name.isdigit() else identifier(field.name) for field in fields]
    if is_whole and isinstance(item.inner["kind"], str):
        pattern = path
    elif is_whole and "tuple" in item.inner["kind"]:
        pattern = f"{path}({', '.join(names)})"
    else:
        bound = [f"{f.name}: {name}" if f.name.isdigit() else name for f, name in zip(fields, names)]
        pattern = f"{path} {{ {', '.join(bound + ['..'] * (not is_whole))} }}"
    types = tuple_of([borrow + syntax.type(field.inner) for field in fields])
    return (
        f"{pattern} => {{ let it = {tuple_of(names)}; let _: {types} = it; }}"
        if fields
        else f"{pattern} => {{}}"
    )


def identifier(name: str) -> str:
    return (
        f"r#{name}" if name in ("type", "ref", "match", "final", "use", "move", "loop", "in", "for") else name
    )


def of_members(syntax: Syntax, owner: str, parent: Item, outer: Generics) -> Iterator[Check]:
    for member in parent.children(parent.inner["items"]):
        path = f"{owner}::{member.name}"
        if member.is_hidden:
            continue
        if member.kind == "function":
            yield from of_function(syntax, path, member, outer)
        elif member.kind == "assoc_const":
            yield of_constant(syntax, path, member, outer)
        else:
            yield holds(outer, f"{path}: {syntax.bounds(member.inner['bounds'])}")


def holds(given: Generics, predicate: str) -> Check:
    """Requires `predicate` of all types that meet the bounds of `given`."""
    required = given + Generics(predicates=[predicate])
    check = f"fn check{given.declared}(){given.where} {{ required{given.turbofish}() }}"
    return scoped(f"fn required{given.declared}(){required.where} {{}} {check}")


def of_trait(syntax: Syntax, path: str, item: Item) -> Iterator[Check]:
    """Uses the trait as a caller would, and then as an implementer would."""
    generics = syntax.generics(item.inner["generics"])
    trait = path + angled(generics.lifetimes + generics.names)
    caller = replace(syntax, self_type="This")
    given = generics + Generics([], ["This"], [f"This: {trait}"])
    yield from of_members(caller, f"<This as {trait}>", item, given)
    if item.inner["bounds"]:
        yield holds(given, f"This: {caller.bounds(item.inner['bounds'])}")
    if item.inner["is_dyn_compatible"]:
        yield scoped(f"fn check{generics.declared}(_: &dyn {trait}){generics.where} {{}}", is_guess=True)
    if not is_sealed(syntax.api, item):
        members = [member for member in item.children(item.inner["items"]) if not member.is_hidden]
        yield implementation(syntax, trait, item, [member for member in members if is_required(member)])
        if not all(map(is_required, members)):
            yield implementation(syntax, trait, item, members)


def is_required(member: Item) -> bool:
    default = {"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[member.kind]
    return not member.inner[default]


def is_sealed(api: Api, trait: Item) -> bool:
    """Whether implementing it takes something that is not promised."""
    bounds = [bound["trait_bound"]["trait"] for bound in trait.inner["bounds"] if "trait_bound" in bound]
    parents = [parent for bound in bounds if (parent := api.find(trait.crate, bound["id"]))]
    return any(not api.path_of(parent) or is_sealed(api, parent) for parent in parents) or any(
        member.is_hidden and is_required(member) for member in trait.children(trait.inner["items"])
    )


def implementation(syntax: Syntax, trait: str, item: Item, members: list[Item]) -> Check:
    """Implements it for a type of which nothing is known but today's supertraits."""
    generics = syntax.generics(item.inner["generics"]) + Generics(parameters=["Own"])
    if item.inner["bounds"]:
        generics.predicates.append(f"Self: {syntax.bounds(item.inner['bounds'])}")

    def any_type(bounds: list[Json]) -> str:
        generics.parameters.append(name := f"Own{len(generics.parameters)}")
        generics.predicates.append(f"{name}: {syntax.bounds(bounds)}")
        return name

    body = []
    for member in members:
        if member.kind == "function":
            opaque = (member.inner["sig"]["output"] or {}).get("impl_trait")
            result = f"None::<{any_type(opaque)}>.unwrap()" if opaque else "unreachable!()"
            body.append(f"{declaration(syntax, member)} {{ {result} }}")
        elif member.kind == "assoc_const":
            body.append(f"const {member.name}: {syntax.type(member.inner['type'])} = unreachable!();")
        else:
            body.append(f"type {member.name} = {any_type(member.inner['bounds'])};")
    own = tuple_of([name for name in generics.names if name.startswith("Own")])
    head = f"impl{generics.declared} {trait} for Mine<{own}>{generics.where}"
    return scoped(f"struct Mine<Own>(Own); {head} {{ {' '.join(body)} }}")


def declaration(syntax: Syntax, function: Item) -> str:
    signature: Json = function.inner["sig"]
    generics = syntax.generics(function.inner["generics"])
    inputs = ", ".join(
        f"{'self' if name == 'self' else '_'}: {syntax.type(type_)}" for name, type_ in signature["inputs"]
    )
    head = f"{'async ' * function.inner['header']['is_async']}fn {function.name}{generics.declared}"
    return f"{head}({inputs}) -> {syntax.output(signature)}{generics.where}"


def of_trait_impls(api: Api) -> list[Check]:
    """Requires every implementation that involves an exported item, with its associated types."""
    traits: dict[tuple[str, str, bool], tuple[Generics, set[str]]] = {}
    for crate in api.crates:
        for impl in (Item(crate, json) for json in crate["index"].values() if "impl" in json["inner"]):
            trait = impl.inner["trait"]
            if not trait or impl.is_hidden or impl.inner["is_negative"] or impl.inner["blanket_impl"]:
                continue
            try:
                type_, generics, bound = implemented(Syntax(api, crate), impl)
            except Unnameable:
                continue
            if "checkrein::" in type_ + bound and not bound.endswith((*UNSTABLE_TRAITS, "::Drop")):
                # Rustdoc leaves some of a type's own bounds out of what it infers for `Send` and the like.
                is_guess = impl.inner["is_synthetic"] and bool(generics.predicates)
                key = (type_, generics.declared + generics.where, is_guess)
                traits.setdefault(key, (generics, set()))[1].add(bound)
    return [
        replace(holds(generics, f"{type_}: {' + '.join(sorted(bounds))}"), is_guess=is_guess)
        for (type_, _, is_guess), (generics, bounds) in sorted(traits.items())
    ]


def implemented(syntax: Syntax, impl: Item) -> tuple[str, Generics, str]:
    """The type, the generics and the bound that an implementation provides."""
    # A `where` clause cannot leave a lifetime out.
    syntax = replace(syntax, elided="'static")
    syntax = replace(syntax, self_type=syntax.type(impl.inner["for"]))
    types = [member for member in impl.children(impl.inner["items"]) if member.kind == "assoc_type"]
    constraints = [f"{member.name} = {syntax.type(member.inner['type'])}" for member in types]
    return (
        syntax.self_type,
        syntax.generics(impl.inner["generics"]),
        syntax.path(impl.inner["trait"], constraints),
    )
