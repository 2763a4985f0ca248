"""The keywords of JSON Schema, drafts 4 to 2020-12, by what their values are."""


def _words(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


TYPES = _words("null boolean object array number integer string")

ONE_SCHEMA = _words(
    "additionalProperties additionalItems items contains propertyNames not if then else",
    "unevaluatedProperties unevaluatedItems contentSchema",
)
SCHEMA_LISTS = _words("allOf anyOf oneOf prefixItems")
SCHEMA_MAPS = _words("properties patternProperties dependentSchemas dependencies definitions $defs")
NUMBERS = _words(
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength",
    "minItems maxItems minProperties maxProperties minContains maxContains",
)
TEXTS = _words("pattern format contentEncoding contentMediaType $ref")
_OTHERS = _words("type enum const required dependentRequired uniqueItems $dynamicRef $recursiveRef")
PROSE = _words("title description $comment examples")
ANNOTATIONS = PROSE | _words(
    "definitions $defs $schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary",
    "default deprecated readOnly writeOnly",
)
VENDOR_ANNOTATIONS = _words(
    "example externalDocs markdownDescription enumDescriptions deprecationMessage errorMessage self version",
    "connect.doc connect.index connect.version confluent:tags $supersedes $supersededBy $$target _comment",
    # What pydantic, OpenAPI's tools and others write beside a `oneOf` that already says it all.
    "discriminator xml",
    # What code generators read.
    "javaType existingJavaType javaName javaInterfaces javaEnumNames javaEnums",
    "tsType tsEnumNames goJSONSchema",
    # What editors and forms show.
    "enumNames enumTitles markdownEnumDescriptions defaultSnippets doNotSuggest patternErrorMessage",
    "propertyOrder propertyOrdering defaultProperties meta:enum meta:status meta:titleId meta:descriptionId",
)
KNOWN = ONE_SCHEMA | SCHEMA_LISTS | SCHEMA_MAPS | NUMBERS | TEXTS | _OTHERS | ANNOTATIONS
ASSERTIONS = KNOWN - ANNOTATIONS
