"""The drafts of JSON Schema, and how a `$schema` names one."""

from __future__ import annotations

import re
from enum import IntEnum
from typing import Any

import jsonschema_rs

_KNOWN = re.compile(
    r"https?://json-schema\.org/(?:draft-0([467])/|draft/(2019)-09/|draft/(2020)-12/)?schema#?"
)
_VOCABULARY = re.compile(r"https://json-schema\.org/draft/(?:2019-09|2020-12)/meta/[\w-]+")


class Draft(IntEnum):
    V4 = 4
    V6 = 6
    V7 = 7
    V2019 = 2019
    V2020 = 2020

    @classmethod
    def named(cls, uri: Any) -> Draft | None:
        """Returns the draft that a URI names.

        Knows the spellings that Confluent's registry does, in which one without a number is draft 4.
        """
        known = isinstance(uri, str) and _KNOWN.fullmatch(uri)
        return cls(int(known[1] or known[2] or known[3] or 4)) if known else None

    @classmethod
    def newest_for(cls, schema: Any) -> Draft:
        """Gives the first of 2020-12, 7 and 4 whose meta-schema a document meets, or else 7."""
        if not isinstance(schema, dict):
            return cls.V2020
        drafts = (cls.V2020, cls.V7, cls.V4)
        return next((d for d in drafts if jsonschema_rs.meta.is_valid(schema | {"$schema": d.uri})), cls.V7)

    @property
    def uri(self) -> str:
        if self <= Draft.V7:
            return f"http://json-schema.org/draft-0{self.value}/schema#"
        return f"https://json-schema.org/draft/{'2019-09' if self is Draft.V2019 else '2020-12'}/schema"

    @property
    def definitions(self) -> str:
        return "definitions" if self <= Draft.V7 else "$defs"


def meta_schema(address: str) -> str | None:
    """Gives the address at which the validator's library has this meta-schema, if it is one."""
    if draft := Draft.named(address):
        return draft.uri.removesuffix("#")
    return address if _VOCABULARY.fullmatch(address) else None
