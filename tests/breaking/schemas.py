"""Short ways to write the schemas that tests compare."""

from pathlib import Path

from gateway.breaking.protobuf.catalog import RULES
from gateway.breaking.protobuf.lineages import lineages
from gateway.breaking.protobuf.model import File, Schema
from gateway.breaking.protobuf.pairs import match
from gateway.breaking.rules import Selection
from gateway.formats.protobuf.compiler import Compilation, compile_all


def proto(fields, head="package shop;"):
    return f'syntax = "proto3";\n{head}\nmessage Order {{\n{fields}\n}}\n'


def record(*fields, name="Order", **more):
    return {"type": "record", "name": name, "fields": list(fields), **more}


def field(name, type="string", id=None, **more):
    return {"name": name, "type": type, **({"field-id": id} if id else {}), **more}


def enum(*symbols, **more):
    return {"type": "enum", "name": "State", "symbols": list(symbols), **more}


def obj(closed=False, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return schema | ({"additionalProperties": False} if closed else {})


def compiled(file_sets):
    """A schema for each set of `.proto` texts. One compiler run serves all, for speed."""
    results = compile_all([Compilation(files, list(files), source_info=True) for files in file_sets])
    for result in results:
        if isinstance(result, Exception):
            raise result
    return [
        Schema(File(each, each.name, Path(each.name), each.name in files) for each in result.file)
        for files, result in zip(file_sets, results, strict=True)
    ]


def findings_between(old, new, rules=RULES):
    pairs = [pair for pair, *_ in (*match(old, new), *lineages(old, new, "the baseline", {}, {}))]
    selection = Selection(rules)
    return list(dict.fromkeys(finding for pair in pairs for finding in selection.apply(pair)))
