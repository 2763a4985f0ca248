"""The `buf.validate` options of a Protobuf schema, checked by protovalidate."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from gateway.formats.protobuf.message_shapes import reachable
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.values.quoting import HIDDEN, quote
from gateway.violations import Code, Severity, Violation
from gateway.wording import printable

if TYPE_CHECKING:
    import protovalidate

_RULE = "buf.validate"
_OPTION_NUMBER = 1159
_WIDTH = 200


def protovalidate_check(
    descriptor: Descriptor, classified: frozenset[str], limits: Limits = DEFAULT_LIMITS
) -> Callable[[Message], list[Violation]] | None:
    """Gives the check, or None where no message has a rule. `classified` holds paths of wire names."""
    if not _with_rules(descriptor):
        return None
    import protovalidate

    collect = protovalidate.Validator().collect_violations

    def check(message: Message) -> list[Violation]:
        try:
            broken = collect(message)
        except (protovalidate.CompilationError, protovalidate.EvaluationError) as error:
            discreet = bool(classified) and isinstance(error, protovalidate.EvaluationError)
            code = Code.LIMIT if "budget exceeded" in str(error) else Code.EXPRESSION
            text = f"a {_RULE} rule cannot be evaluated: {HIDDEN if discreet else _line(str(error))}"
            return [Violation(code, _RULE, None, Severity.ERROR, text)]
        return [_translate(violation, classified) for violation in broken[: limits.violations + 1]]

    return check


def has_protovalidate_rules(descriptor: Descriptor) -> bool:
    return bool(_with_rules(descriptor))


def uncompilable_rules(descriptor: Descriptor) -> list[str]:
    """Lists the rules that do not compile. Each would fail every record that reaches it."""
    messages = _with_rules(descriptor)
    if not messages:
        return []
    import protovalidate

    validator, problems = protovalidate.Validator(), []
    for message in messages:
        try:
            validator.collect_violations(GetMessageClass(message)())
        except protovalidate.CompilationError as error:
            problems.append(f"a {_RULE} rule of {message.full_name} cannot be used: {_line(str(error))}")
        except protovalidate.EvaluationError:
            continue
    return problems


def _with_rules(root: Descriptor) -> list[Descriptor]:
    return [
        message
        for message in reachable(root)
        if any(map(_has_rule, (message, *message.fields, *message.oneofs)))
    ]


def _has_rule(element: Any) -> bool:
    if not element.has_options:
        return False
    # Read as unknown fields, which works whether or not the extension has been imported.
    options = UnknownFieldSet(Empty.FromString(element.GetOptions().SerializeToString()))
    return any(options[index].field_number == _OPTION_NUMBER for index in range(len(options)))


def _translate(violation: protovalidate.Violation, classified: frozenset[str]) -> Violation:
    details = violation.proto
    path, places, inside_secret = "", [], False
    for step in details.field.elements if details.field else ():
        path = f"{path}.{step.field_name}" if path else step.field_name
        inside_secret |= path in classified
        hidden = inside_secret and step.subscript is not None and step.subscript.field != "index"
        subscript = "" if step.subscript is None else f"[{HIDDEN if hidden else quote(step.subscript.value)}]"
        places.append(step.field_name + subscript)
    secret = inside_secret or any(not path or other.startswith(f"{path}.") for other in classified)
    rule_path = [step.field_name for step in details.rule.elements] if details.rule else []
    # A rule written in CEL builds its own message, perhaps from the value.
    standard = bool(path) and not any(name.startswith(("cel", "[")) for name in rule_path)
    name = _line(details.rule_id) or _RULE
    message = _line(details.message) if details.message and (standard or not secret) else f"breaks {name}"
    if isinstance(violation.field_value, str | bytes | int | float) and name != "required":
        message = f"{HIDDEN if secret else quote(violation.field_value)} {message}"
    rule = f"{path}.{name}" if standard else name
    return Violation(Code.EXPRESSION, rule, ".".join(places) or None, Severity.ERROR, message, path)


def _line(text: str) -> str:
    return printable(text if len(text) <= _WIDTH else text[:_WIDTH] + "…")
