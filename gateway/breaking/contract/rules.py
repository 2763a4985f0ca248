"""The rules on contracts. Each one's id is `CONTRACT_` and its name."""

from __future__ import annotations

from enum import Enum

from gateway.breaking.comparison import Level

_MAJOR, _MINOR, _PATCH = Level.MAJOR, Level.MINOR, Level.PATCH


class ContractRule(Enum):
    """With a level, a kind of change, which fails unless `version` rises as far. Without, a condition."""

    FIELD_REMOVED = _MAJOR, "A field is removed."
    FIELD_RENAMED = _MAJOR, "A field gets another `name` or `physicalName`."
    FIELD_RETYPED = _MAJOR, "A field gets another logical or physical type, or its encryption changes."
    REQUIRED_LOOSENED = _MAJOR, "A required field becomes optional."
    REQUIRED_ADDED = _MAJOR, "A required field is added, or an optional one becomes required."
    VALUE_REMOVED = _MAJOR, "An allowed value is removed."
    VALUE_ADDED = _MAJOR, "An allowed value is added, and the baseline has no `openEnum`."
    RULE_ADDED = _MAJOR, "A blocking rule is added, or a warning rule starts to block."
    RULE_TIGHTENED = _MAJOR, "A blocking rule rejects more."
    RULE_LOOSENED = _MAJOR, "A blocking rule rejects less."
    RULE_CHANGED = _MAJOR, "A blocking rule changes, and may reject more or less."
    RULE_REMOVED = _MAJOR, "A blocking rule is removed."
    RULE_DOWNGRADED = _MAJOR, "A blocking rule only warns."
    KEY_CHANGED = _MAJOR, "The primary key has other fields."
    MEANING_CHANGED = (
        _MAJOR,
        "The grain, event time, `deletes` or `history` changes, or a field's `definition`, `derivation`, "
        "`transformLogic`, `unit` or time zone.",
    )
    GUARANTEE_WEAKENED = _MAJOR, "A guarantee, the retention or the error budget is weakened or removed."
    BASELINE_MOVED = _MAJOR, "A drift check gets another baseline."
    GOLDEN_CHANGED = _MAJOR, "A golden value is edited or removed."
    MODE_RELAXED = _MAJOR, "`mode` moves from `enforce` towards `observe`."
    TOPIC_CHANGED = _MAJOR, "The clean or the raw topic changes."
    FORMAT_CHANGED = (
        _MAJOR,
        "The format changes, or a key that says how records are written, such as `envelope`.",
    )
    STREAM_REMOVED = _MAJOR, "A stream is removed."
    EVENT_TYPE_REMOVED = _MAJOR, "A type of event is removed from a topic."
    SUPPORT_SHORTENED = _MAJOR, "The end of support is brought forward, or set inside the deprecation window."
    POLICY_WEAKENED = _MAJOR, "The deprecation window is shortened, or `compatibility` checks less."
    CONSUMER_REMOVED = _MAJOR, "A consumer is removed, or its `reads` are narrowed."
    UNCLASSIFIED = _MAJOR, "A term changes that no other rule can judge."

    ADDED = _MINOR, "A contract or a stream is added."
    EVENT_TYPE_ADDED = _MINOR, "A type of event is added to a topic."
    FIELD_ADDED = _MINOR, "An optional field is added."
    OPEN_VALUE_ADDED = _MINOR, "An allowed value is added under `openEnum`."
    WARNING_CHANGED = _MINOR, "A rule that rejects no record is added, changed or removed."
    GUARANTEE_STRENGTHENED = (
        _MINOR,
        "A guarantee or golden value is added, or a guarantee, the mode or the change policy gets stronger.",
    )
    BACKFILL_ANNOUNCED = _MINOR, "A backfill is announced, or its times change."
    CONSUMER_ADDED = _MINOR, "A consumer is added, or reads more."
    SETTING_CHANGED = (
        _MINOR,
        "`haltAbove`, `unreadableSchema`, the dead-letter topic, a `classification` or `openEnum` changes.",
    )

    BACKFILL_REMOVED = _PATCH, "A backfill is taken off the list."
    DESCRIPTION_CHANGED = _PATCH, "A description, tag, contact or label changes, or another tool's setting."

    VERSION_RISES = None, "`version` rises as far as the largest change, and never falls."
    SCHEMA_AGREES = None, "A schema file that changes still agrees with its contract."
    SAME_ENCODING = (
        None,
        "A topic keeps its format, framing and message type, whatever the version, "
        "and under `framing: none` its Avro layout.",
    )
    SOFT_DELETE = None, "A new optional field does not look like a soft delete, unless `deletes` names it."
    NOTICE_GIVEN = None, "A major version that affects consumers has an entry in the notices file."
    NOTICE_DATES = None, "A new notice is not backdated, and its sunset leaves the deprecation window."
    SUNSET_PASSED = (
        None,
        (
            "The old meaning stays on its topic until the sunset and the end of support, "
            "unless the affected approve."
        ),
    )
    SIDE_BY_SIDE = (
        None,
        "Two versions share no topic, and a new contract takes none from another.",
    )
    NO_DELETE = None, "A contract is deleted only after its end of support or its successor's sunset."
    CONSUMER_SERVED = None, "Each contract under `--consumers` still gets its fields, types and values."

    def __init__(self, level: Level | None, purpose: str) -> None:
        self.level = level
        self.purpose = purpose

    @property
    def id(self) -> str:
        return f"CONTRACT_{self.name}"
