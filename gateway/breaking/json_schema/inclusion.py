"""Walks two schemas together, to show that the reader accepts all that the writer may write."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from gateway.breaking.comparison import Direction
from gateway.breaking.json_schema.keywords import ASSERTIONS
from gateway.breaking.json_schema.model import Node, has_same, is_same
from gateway.breaking.json_schema.reading import (
    BranchReading,
    OpaqueReading,
    OverlapReading,
    PropertyReading,
    Reading,
)
from gateway.breaking.json_schema.value_sets import (
    ValueSet,
    item_schemas,
    leading_items,
    only_properties,
    other_properties,
    property_schemas,
)
from gateway.breaking.rules import Selection
from gateway.findings import Finding
from gateway.violations import Severity

R = TypeVar("R", bound=Reading)

# Unions inside unions multiply. Past this many comparisons the change counts as not classified.
_MOST_STEPS = 50_000
# A fault in a shared definition is told for each property that leads to it, until those are too many.
_STEPS_FOR_EVERY_PATH = 1_000


class Comparer:
    """Compares one schema with its earlier versions, in which most parts recur and are judged once."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._known: dict[object, list[Finding]] = {}

    def compare(
        self, old: Node, new: Node, direction: Direction, element: str, unknown: frozenset[Node]
    ) -> list[Finding]:
        """Compares two schemas in one direction.

        Nothing is compared with the old version's `unknown` parts.
        """
        reader, writer = (new, old) if direction is Direction.BACKWARD else (old, new)
        walk = _Walk(self._selection, self._known, unknown)
        findings = walk.accepts(Reading(reader, ValueSet.of([writer]), direction, element, new))
        self._known |= walk.learnt
        return findings


def _content(pair: Reading) -> object:
    """Returns what a comparison's result depends on, but for the places and names in its findings."""
    writer = pair.writer
    return (
        pair.direction,
        pair.reader.fingerprint,
        tuple(each.fingerprint for each in writer.nodes),
        frozenset((each.fingerprint, keyword) for each, keyword in writer.settled),
        writer.only_type,
        writer.only_value,
    )


def _as(kind: type[R], pair: Reading) -> R:
    return kind(pair.reader, pair.writer, pair.direction, pair.element, pair.site)


def _without_pure_refs(nodes: Iterable[Node]) -> frozenset[Node]:
    """Returns the nodes, without those that only point at another."""
    return frozenset(each for each in nodes if not each.target or len(each.keywords.keys() & ASSERTIONS) > 1)


def _errors(findings: Iterable[Finding]) -> int:
    return sum(each.severity is Severity.ERROR for each in findings)


class _Walk:
    def __init__(
        self, selection: Selection, known: Mapping[object, list[Finding]], unknown: frozenset[Node]
    ) -> None:
        self._unknown = unknown
        self._apply = selection.apply
        self._known = known
        self.learnt: dict[object, list[Finding]] = {}
        self._open: set[object] = set()
        """Comparisons under way. A recursive schema meets them again, and they are then taken to hold."""
        self._done: dict[object, list[Finding]] = {}
        self._steps = 0

    def accepts(self, pair: Reading) -> list[Finding]:
        writer, content = pair.writer, _content(pair)
        located = content, pair.element, pair.site
        if (known := self._known.get(content, self._known.get(located))) is not None:
            return known
        key = (
            _without_pure_refs(pair.reader.parts),
            _without_pure_refs(writer.nodes),
            writer.settled,
            writer.only_type,
            writer.only_value,
        )
        if key in self._open or writer.is_impossible:
            return []
        if key in self._done and (not self._done[key] or self._steps > _STEPS_FOR_EVERY_PATH):
            return self._done[key]
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return list(self._apply(_as(OpaqueReading, pair)))
        self._open.add(key)
        self._done[key] = list(dict.fromkeys(self._differences(pair)))
        self._open.remove(key)
        if self._steps <= _MOST_STEPS:
            self.learnt[located if self._done[key] else content] = self._done[key]
        return self._done[key]

    def _differences(self, pair: Reading) -> Iterator[Finding]:
        if _is_unchanged(pair) or not self._unknown.isdisjoint((*pair.reader.parts, *pair.writer.nodes)):
            return
        if (alternatives := pair.writer.alternatives()) is not None:
            for writer in alternatives:
                yield from self._inner(pair, pair.reader, writer)
            return
        for part in pair.reader.parts:
            yield from self._keywords(pair.moved_to(part, pair.writer))

    def _inner(
        self, pair: Reading, reader: Node, writer: ValueSet, element: str | None = None
    ) -> list[Finding]:
        return self.accepts(pair.moved_to(reader, writer, element))

    def _keywords(self, pair: Reading) -> Iterator[Finding]:
        yield from self._apply(pair)
        if pair.may_be("object"):
            yield from self._properties(pair)
            yield from self._other_properties(pair)
            yield from self._unevaluated_properties(pair)
            yield from self._dependent_schemas(pair)
        if pair.may_be("array"):
            yield from self._items(pair)
        for keyword in ("anyOf", "oneOf"):
            if keyword in pair.reader.keywords:
                yield from self._branches(pair, keyword)
        yield from self._condition(pair)
        if not (self._negation_holds(pair) and self._contains_holds(pair) and _opaque_parts_are_kept(pair)):
            yield from self._apply(_as(OpaqueReading, pair))

    def _properties(self, pair: Reading) -> Iterator[Finding]:
        names = list(pair.reader.get("properties", ()))
        if "patternProperties" in pair.reader.keywords or other_properties(pair.reader):
            names += (name for each in pair.writer.all("properties") for name in each)
        for name in dict.fromkeys(names):
            readers, declared = property_schemas(pair.reader, name)
            writer = pair.writer.of_property(name)
            for reader in readers if not writer.is_impossible else ():
                inner = pair.moved_to(reader, writer, pair.path_to(name))
                unforeseen = (
                    declared
                    and reader.data is not False
                    and writer.is_open
                    and not pair.writer.declares(name)
                )
                if unforeseen or (not declared and reader.data is False):
                    if (
                        not (unforeseen and name in pair.reader.get("required", ()))
                        or name in pair.writer.required
                    ):
                        yield from self._apply(_as(PropertyReading, inner))
                else:
                    yield from self.accepts(inner)

    def _other_properties(self, pair: Reading) -> Iterator[Finding]:
        element, nodes = pair.path_to("*"), pair.writer.nodes
        others = ValueSet.of(
            each for node in nodes if not node.get("patternProperties") for each in other_properties(node)
        )
        theirs = {each.pointer[-1]: each for node in nodes for each in node.children("patternProperties")}
        mine = {each.pointer[-1]: each for each in pair.reader.children("patternProperties")}
        rest = ValueSet.of(each for node in nodes for each in other_properties(node))
        for pattern, reader in mine.items():
            # A pattern that the writer lacks may match any name that the writer does not list.
            writers = (
                [ValueSet.of([theirs[pattern]])]
                if pattern in theirs
                else [rest, *map(ValueSet.of, zip(theirs.values()))]
            )
            for writer in writers:
                yield from self._inner(pair, reader, writer, element)
        for reader in other_properties(pair.reader):
            unmatched = [ValueSet.of([each]) for pattern, each in theirs.items() if pattern not in mine]
            for writer in [rest, *unmatched] if not others.is_impossible else ():
                yield from self._inner(pair, reader, writer, element)
        if (reader_names := pair.reader.child("propertyNames")) and not others.is_impossible:
            names = ValueSet.of(filter(None, (node.child("propertyNames") for node in nodes)))
            yield from self._inner(
                pair, reader_names, ValueSet(names.nodes, only_type="string"), f"{element} (name)"
            )
        elif reader_names and not any(has_same(pair.reader, node, "propertyNames") for node in nodes):
            yield from self._apply(_as(OpaqueReading, pair))

    def _unevaluated_properties(self, pair: Reading) -> Iterator[Finding]:
        refusal, given = pair.reader.child("unevaluatedProperties"), _closed_on(pair)
        if refusal and given is not None:
            for name in sorted(given - (only_properties(pair.reader) or set())):
                inner = pair.moved_to(refusal, pair.writer.of_property(name), pair.path_to(name))
                yield from self._apply(_as(PropertyReading, inner))

    def _dependent_schemas(self, pair: Reading) -> Iterator[Finding]:
        keywords = ("dependencies", "dependentSchemas")
        for reader in (each for keyword in keywords for each in pair.reader.children(keyword)):
            trigger = str(reader.pointer[-1])
            given = [
                each for node in pair.writer.nodes for key in keywords if (each := node.child(key, trigger))
            ]
            if not pair.writer.of_property(trigger).is_impossible:
                yield from self._inner(pair, reader, pair.writer.given(given))

    def _items(self, pair: Reading) -> Iterator[Finding]:
        leading = max(len(leading_items(node)) for node in (pair.reader, *pair.writer.nodes))
        for index in range(int(min([leading + 1, *pair.writer.all("maxItems")]))):
            writer = pair.writer.of_item(index)
            for reader in item_schemas(pair.reader, index):
                yield from self._inner(
                    pair, reader, writer, f"{pair.element}[{index if index < leading else ''}]"
                )

    def _branches(self, pair: Reading, keyword: str) -> list[Finding]:
        branches = pair.reader.children(keyword)
        promises = {each: ValueSet.of([each]) for each in branches}
        candidates = [each for each in branches if not pair.writer.excludes(promises[each])]
        # A branch with another tag cannot take the writer's values, and its faults would only mislead.
        likely = [each for each in candidates if not pair.writer.has_other_tag(promises[each])] or candidates
        results = [self._inner(pair, each, pair.writer) for each in likely]
        best = min(results, key=lambda findings: (_errors(findings), len(findings)), default=None)
        if best is not None and not _errors(best):
            others = [each for each in candidates if each is not likely[results.index(best)]]
            overlaps = keyword == "oneOf" and not all(self._was_ruled_out(pair, each) for each in others)
            return [*best, *(self._apply(_as(OverlapReading, pair)) if overlaps else ())]
        if len(candidates) > 1 and (cases := pair.writer.cases()):
            return [
                each for case in cases for each in self._branches(pair.moved_to(pair.reader, case), keyword)
            ]
        return best or list(self._apply(_as(BranchReading, pair)))

    def _was_ruled_out(self, pair: Reading, branch: Node) -> bool:
        """Tells whether a branch lies within one that, by the writer's own `oneOf`, its values
        do not match.
        """
        nodes = pair.writer.nodes
        untaken = (each for node in nodes for each in node.children("oneOf") if each not in nodes)
        return any(not _errors(self._inner(pair, each, ValueSet.of([branch]))) for each in untaken)

    def _condition(self, pair: Reading) -> Iterator[Finding]:
        if "if" not in pair.reader.keywords:
            return
        subschema_pairs = [node for node in pair.writer.nodes if has_same(pair.reader, node, "if")]
        for keyword in ("then", "else"):
            if reader := pair.reader.child(keyword):
                given = filter(None, (node.child(keyword) for node in subschema_pairs))
                findings = self._inner(pair, reader, pair.writer.given(given))
                # Under another condition, even a constraint on an undeclared property can reject old data.
                yield from (
                    findings if subschema_pairs or not findings else self._apply(_as(OpaqueReading, pair))
                )

    def _holds(self, pair: Reading, reader: Node, writer: Node) -> bool:
        return not self._inner(pair, reader, ValueSet.of([writer]))

    def _negation_holds(self, pair: Reading) -> bool:
        if (refused := pair.reader.child("not")) is None or pair.writer.excludes(ValueSet.of([refused])):
            return True
        theirs = filter(None, (node.child("not") for node in pair.writer.nodes))
        return any(self._holds(pair, each, refused) for each in theirs)

    def _contains_holds(self, pair: Reading) -> bool:
        reader = pair.reader
        if (wanted := reader.child("contains")) is None or not pair.may_be("array"):
            return True
        for node in pair.writer.nodes:
            given, most = node.child("contains"), reader.get("maxContains")
            if given and node.get("minContains", 1) >= reader.get("minContains", 1):
                if most is None and self._holds(pair, wanted, given):
                    return True
                if most is not None and is_same(wanted, given) and node.get("maxContains", most + 1) <= most:
                    return True
        return False


def _closed_on(pair: Reading) -> set[str] | None:
    """Returns the writer's names, where `unevaluatedProperties` closes both sides on plain lists of them."""
    if other_properties(pair.reader) or only_properties(pair.reader) is None:
        return None
    return next((names for each in pair.writer.nodes if (names := only_properties(each)) is not None), None)


def _opaque_parts_are_kept(pair: Reading) -> bool:
    """Tells whether the writer has, word for word, whatever no rule looks into."""
    reader = pair.reader
    keywords = ["$dynamicRef", "$recursiveRef", "contentSchema", *([] if reader.target else ["$ref"])]
    kept = all(
        any(has_same(reader, node, keyword) for node in pair.writer.nodes)
        for keyword in keywords
        if keyword in reader.keywords
    )
    # These depend on all that stands beside them, so something that changed there changed them too.
    closing = [
        reader.child("unevaluatedItems"),
        None
        if other_properties(reader) or _closed_on(pair) is not None
        else reader.child("unevaluatedProperties"),
    ]
    return kept and (
        all(each is None or ValueSet.of([each]).is_open for each in closing) or _is_unchanged(pair)
    )


def _is_unchanged(pair: Reading) -> bool:
    return any(is_same(pair.reader, node) for node in pair.writer.nodes)
