"""Restates a JSON Schema so that the validator's library takes it, with the verdicts that it has.

Only the keywords that give a verdict are carried over, and only from the schemas that a record can reach.
Each `$ref` is resolved here, and each pattern translated. So no annotation, identifier or unused definition
can make a schema unreadable.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gateway.errors import SchemaError
from gateway.formats.json.assertions import ASSERTIONS, MisfitError, complaint, names, of_type, restated
from gateway.formats.json.drafts import Draft, meta_schema
from gateway.formats.json.patterns.engine import searcher
from gateway.formats.json.patterns.translation import Translation, translate
from gateway.formats.json.references import (
    HOLD_A_LIST,
    HOLD_BY_NAME,
    HOLD_ONE,
    MissingDocumentError,
    Node,
    References,
    Resource,
)
from gateway.wording import quoted

Schema = dict[str, Any]

_SINCE = {
    **dict.fromkeys(("const", "contains", "propertyNames"), Draft.V6),
    **dict.fromkeys(("if", "then", "else"), Draft.V7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "maxContains", "minContains"), Draft.V2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties", "$recursiveRef"), Draft.V2019),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), Draft.V2020),
}
# These give no verdict. A schema's shape has them, and `init` reads them.
_ANNOTATIONS = {
    **dict.fromkeys(("title", "description", "format"), str),
    "default": object,
    "confluent:tags": list,
    "connect.parameters": dict,
}
_CONTENT = ("contentEncoding", "contentMediaType")  # Drafts 6 and 7 check them.
_UNEVALUATED = ("unevaluatedItems", "unevaluatedProperties")


class Gap(NamedTuple):
    """A keyword that is not enforced."""

    error: SchemaError
    is_fault: bool
    """Whether its writer meant it to be checked, and would want to mend it."""


@dataclass
class Restated:
    documents: dict[str, Schema] = field(default_factory=dict)
    """By the addresses that their references use. The first is the root."""
    gaps: list[Gap] = field(default_factory=list)
    patterns: dict[str, str] = field(default_factory=dict)
    """From each translated pattern to what was written."""
    backtracks: bool = False

    @property
    def root(self) -> Schema:
        return next(iter(self.documents.values()))

    def target(self, reference: str) -> Schema | None:
        """Gives what one of its `$ref`s leads to, or None where that is a meta-schema."""
        address, _, pointer = reference.partition("#")
        schema = self.documents.get(address)
        for step in pointer.split("/")[1:]:
            schema = schema and schema[step]
        return schema


def restate(references: References) -> Restated:
    """Restates a schema for the validator.

    Raises SchemaError where a reference that a record can reach leads nowhere.
    """
    return _Restater(references).run()


class _Restater:
    def __init__(self, references: References) -> None:
        self._references = references
        self._result = Restated()
        self._addresses: dict[Resource, str] = {}
        self._built: dict[int, Schema] = {}
        self._pending: list[tuple[Node, Schema]] = []
        self._users: defaultdict[int, list[Schema]] = defaultdict(list)
        self._loose: list[Schema] = []
        self._keys: dict[int, str] = {}
        self._anchors: dict[str, str] = {}
        self._translations: dict[str, Translation] = {}

    def run(self) -> Restated:
        self._address(self._references.root)
        for node, out in self._pending:
            self._fill(node, out)
        self._loosen()
        return self._result

    def _address(self, resource: Resource) -> str:
        if resource not in self._addresses:
            address = self._addresses[resource] = f"urn:schema:{len(self._addresses)}"
            top = self._own(Node(resource.data, resource.pointer, resource))
            top["$schema"] = resource.draft.uri
            self._result.documents[address] = top
            if resource.draft is Draft.V2019 and _keywords(resource.data).get("$recursiveAnchor") is True:
                top["$recursiveAnchor"] = True
            for name, node in resource.dynamic_anchors.items():
                anchor = {"$dynamicAnchor": self._anchor(name), "$ref": self._uri(node, top)}
                top.setdefault("$defs", {})[self._anchor(name)] = anchor
        return self._addresses[resource]

    def _anchor(self, name: str) -> str:
        # The meta-schemas' own anchor must keep its name, for a schema that extends one.
        return self._anchors.setdefault(name, name if name == "meta" else f"a{len(self._anchors)}")

    def _own(self, node: Node) -> Schema:
        """Gives the object that will hold a schema's keywords."""
        if not isinstance(node.data, dict):
            self._pending.append((node, {}))
            return self._pending[-1][1]
        if id(node.data) not in self._built:
            self._pending.append((node, self._built.setdefault(id(node.data), {})))
        return self._built[id(node.data)]

    def _uri(self, node: Node, user: Schema) -> str:
        address = self._address(node.resource)
        top = self._result.documents[address]
        out = top if node.pointer == node.resource.pointer else self._own(node)
        self._users[id(out)].append(user)
        if out is top:
            return address
        holder = node.resource.draft.definitions
        key = self._keys.setdefault(id(out), str(len(self._keys)))
        top.setdefault(holder, {})[key] = out
        return f"{address}#/{holder}/{key}"

    def _sub(self, parent: Node, user: Schema, *steps: str | int) -> Schema | bool:
        node = self._references.child(parent, *steps)
        if isinstance(node.data, bool) and (
            parent.resource.draft > Draft.V4 or steps[0] in ("additionalItems", "additionalProperties")
        ):
            return node.data
        if node.resource is parent.resource:
            out = self._own(node)
        else:
            out = _annotations(node.data)
            out["$ref"] = self._uri(node, out)
        self._users[id(out)].append(user)
        return out

    def _fill(self, node: Node, out: Schema) -> None:
        draft, data = node.resource.draft, node.data
        if data is False:
            out["not"] = {}
        elif data is not True and not isinstance(data, dict):
            self._gap(node, out, None, "a JSON Schema is an object or a boolean", is_fault=data is not None)
        keywords = _keywords(data)
        out.update(_annotations(keywords))
        alone = draft <= Draft.V7 and isinstance(keywords.get("$ref"), str)
        for keyword in ["$ref"] if alone else keywords:
            if keywords[keyword] is None and keyword != "const":
                continue
            if draft < _SINCE.get(keyword, draft):
                cause = f'"{keyword}" is not in draft {draft.value}; name a later one in "$schema"'
                self._gap(node, out, keyword, cause, is_fault=False)
                continue
            try:
                carried = self._carried(node, out, keyword)
            except MisfitError as error:
                # Draft 3 had `required: true` on a property, and generators still write it.
                is_fault = not (keyword == "required" and isinstance(keywords[keyword], bool))
                if keywords[keyword] is not False or is_fault:
                    self._gap(node, out, keyword, complaint(keyword, keywords[keyword], error), is_fault)
                continue
            if "allOf" in carried:
                carried["allOf"] = out.get("allOf", []) + carried["allOf"]
            out.update(carried)
        if "patternProperties" in keywords and "patternProperties" not in out:
            out.pop("additionalProperties", None)

    def _carried(self, node: Node, out: Schema, keyword: str) -> Schema:
        value, draft = node.data[keyword], node.resource.draft
        if keyword in ("$ref", "$dynamicRef"):
            return self._reference(node, out, keyword, of_type(str, "text")(value))
        if keyword == "$recursiveRef":
            self._uri(Node(node.resource.data, node.resource.pointer, node.resource), out)
            return {keyword: "#"} if draft is Draft.V2019 else {}
        if keyword in ASSERTIONS:
            return restated(keyword, node.data, draft) if node.resource.validates else {}
        if keyword == "pattern":
            return {keyword: self._pattern(value)} if node.resource.validates else {}
        if keyword in HOLD_A_LIST and (isinstance(value, list) or keyword != "items"):
            return self._listed(node, out, keyword, of_type(list, "a list of schemas")(value))
        if keyword in HOLD_ONE:
            return {keyword: self._sub(node, out, keyword)}
        if keyword in HOLD_BY_NAME and keyword not in ("$defs", "definitions"):
            # PHP writes an empty object as an empty list.
            return {keyword: self._named(node, out, keyword, of_type(dict, "an object")(value or {}))}
        return {keyword: value} if keyword in _CONTENT and isinstance(value, str) else {}

    def _listed(self, node: Node, out: Schema, keyword: str, value: list[Any]) -> Schema:
        schemas = [self._sub(node, out, keyword, index) for index in range(len(value))]
        if keyword == "items" and node.resource.draft is Draft.V2020:
            rest = self._sub(node, out, "additionalItems") if "additionalItems" in node.data else True
            return {"prefixItems": schemas, "items": rest} if schemas else {}
        return {keyword: schemas} if schemas else {}

    def _named(self, node: Node, out: Schema, keyword: str, value: Schema) -> Schema:
        named: Schema = {}
        for name, each in value.items():
            if keyword == "dependencies" and isinstance(each, list):
                named |= {name: names(each)} if each else {}
                continue
            key = self._pattern(name) if keyword == "patternProperties" else name
            schema = self._sub(node, out, keyword, name)
            named[key] = {"allOf": [named[key], schema]} if key in named else schema
        return named

    def _reference(self, node: Node, out: Schema, keyword: str, reference: str) -> Schema:
        try:
            target = self._references.resolve(node, reference)
        except MissingDocumentError as error:
            [address] = error.args
            if known := meta_schema(address):
                return {keyword: f"{known}#{reference.partition('#')[2]}"}
            cause = f"{quoted(reference, 200)} is not among its references or files, and nothing is fetched"
            # A registry fetches an address on the web, and so can hold a schema that has one.
            if not reference.startswith(("http://", "https://")):
                raise node.resource.document.error(cause, (*node.pointer, keyword)) from None
            self._gap(node, out, keyword, cause, is_fault=True)
            return {}
        except LookupError as error:
            raise node.resource.document.error(str(error), (*node.pointer, keyword)) from None
        uri, name = self._uri(target, out), reference.partition("#")[2]
        if keyword == "$dynamicRef" and name in target.resource.dynamic_anchors:
            uri = f"{self._address(target.resource)}#{self._anchor(name)}"
        elif keyword == "$dynamicRef":
            return {"allOf": [{"$ref": uri}]}
        return {keyword: uri}

    def _pattern(self, value: Any) -> str:
        if of_type(str, "text")(value) not in self._translations:
            try:
                searcher(translation := translate(value))
            except ValueError as error:
                raise MisfitError(f"a pattern that can be matched; in {quoted(value)}, {error}") from None
            self._translations[value] = translation
            self._result.patterns[translation.text] = value
            self._result.backtracks |= translation.backtracks
        return self._translations[value].text

    def _gap(self, node: Node, out: Schema, keyword: str | None, cause: str, is_fault: bool) -> None:
        pointer = (*node.pointer, keyword) if keyword else node.pointer
        self._result.gaps.append(Gap(node.resource.document.error(cause, pointer), is_fault))
        self._loose += [out] if is_fault else []

    def _loosen(self) -> None:
        """Keeps a gap from rejecting a record, as it would where a schema that passes counts against it."""
        loose = {id(each): each for each in self._loose}
        for each in self._loose:
            self._loose += (new := [user for user in self._users[id(each)] if id(user) not in loose])
            loose.update((id(user), user) for user in new)

        for out in loose.values():
            for keyword, dependant in (("not", "not"), ("if", "if"), ("contains", "maxContains")):
                if id(out.get(keyword)) in loose:
                    out.pop(dependant, None)
            if any(id(branch) in loose for branch in out.get("oneOf", ())):
                out.setdefault("allOf", []).append({"anyOf": out.pop("oneOf")})
            for keyword in _UNEVALUATED:
                out.pop(keyword, None)


def _keywords(data: Any) -> Schema:
    return data if isinstance(data, dict) else {}


def _annotations(data: Schema) -> Schema:
    return {
        key: data[key] for key, kind in _ANNOTATIONS.items() if key in data and isinstance(data[key], kind)
    }
