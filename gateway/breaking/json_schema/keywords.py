"""The keywords of JSON Schema, drafts 4 to 2020-12, by what their values are."""

TYPES = frozenset({"null", "boolean", "object", "array", "number", "integer", "string"})

ONE_SCHEMA = frozenset(
    ["additionalProperties", "additionalItems", "items", "contains", "propertyNames", "not", "if", "then", "else", "unevaluatedProperties", "unevaluatedItems", "contentSchema"]
)
SCHEMA_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
DEFINITIONS = frozenset({"definitions", "$defs"})
SCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies"}) | DEFINITIONS
NUMBERS = frozenset(
    ["minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains"]
)
TEXTS = frozenset({"pattern", "format", "contentEncoding", "contentMediaType", "$ref"})
PROSE = frozenset({"title", "description", "$comment", "examples"})
ANNOTATIONS = (
    PROSE
    | DEFINITIONS
    | frozenset(["$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"])
    | {"default", "deprecated", "readOnly", "writeOnly"}
)
KNOWN = (
    ONE_SCHEMA
    | SCHEMA_LISTS
    | SCHEMA_MAPS
    | NUMBERS
    | TEXTS
    | ANNOTATIONS
    | frozenset(["type", "enum", "const", "required", "dependentRequired", "uniqueItems", "$dynamicRef", "$recursiveRef"])
    | {"exclusiveMinimum", "exclusiveMaximum"}
)
ASSERTIONS = KNOWN - ANNOTATIONS
