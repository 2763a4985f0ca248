"""Our parsed Avro schemas as fastavro wants them, so that it can write and read for the tests."""

from functools import cache

import fastavro


@cache
def for_fastavro(schema):
    # Registries accept defaults of the wrong type, and no record's bytes depend on one.
    return fastavro.parse_schema(_inlined(schema.type, set()), _ignore_default_error=True)


def _inlined(written, seen):
    if written.name and written.name in seen:
        return written.name
    seen.add(written.name)
    parts = [_inlined(part, seen) for part in written.parts]
    if written.kind == "union":
        return parts
    data = {**written.attributes, "type": written.kind}
    if written.name:
        data |= {"name": written.name, "namespace": ""}
    if parts:
        data["items" if written.kind == "array" else "values"] = parts[0]
    if written.kind == "record":
        fields = written.fields.values()
        data["fields"] = [{**field.attributes, "type": _inlined(field.type, seen)} for field in fields]
    return written.kind if len(data) == 1 else data
