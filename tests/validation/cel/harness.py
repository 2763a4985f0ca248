"""Runs expressions on values as a decoder hands them over, with no decoder in the way."""

from pathlib import Path

from gateway.binding.record import RecordBinding
from gateway.codegen.scope import Scope
from gateway.contract.model import Expression, Field, Stream
from gateway.errors import Place
from gateway.formats.shapes import Kind, Member, Shape
from gateway.limits import DEFAULT_LIMITS
from gateway.validation.plan import Steps
from gateway.validation.planning.expressions import bind_expressions, expression_findings
from gateway.validation.python.steps import emit_steps

PLACE = Place(Path("orders.yaml"), 7)

BOOL, INT, STRING, BYTES = Shape(Kind.BOOLEAN), Shape(Kind.INTEGER), Shape(Kind.STRING), Shape(Kind.BYTES)
UINT, DOUBLE, FLOAT = (
    Shape(Kind.INTEGER, signed=False),
    Shape(Kind.FLOAT, bits=64),
    Shape(Kind.FLOAT, bits=32),
)
NUMBER, MONEY = Shape(Kind.DECIMAL), Shape(Kind.DECIMAL, scale=2)
TIMESTAMP, DURATION = Shape(Kind.TIMESTAMP), Shape(Kind.DURATION)


def record(**members):
    return Shape(Kind.RECORD, members={name: Member(name, shape) for name, shape in members.items()})


def array(items):
    return Shape(Kind.ARRAY, items=items)


def mapping(items, keys=STRING):
    return Shape(Kind.MAP, items=items, keys=keys)


def field(name, **attributes):
    return Field(name=name, wire_name=name, place=PLACE, **attributes)


def binding_for(text, shape, *, fields=(), written=None, limits=DEFAULT_LIMITS):
    rules = (Expression(name="rule", place=PLACE, text=text),) if text is not None else ()
    topics = {"topic": "orders", "raw_topic": "orders.raw", "dead_letter_topic": "orders.dlq"}
    stream = Stream(name="orders", place=PLACE, fields=tuple(fields), expressions=rules, **topics)
    return RecordBinding(stream, shape, written or shape, limits, fixed_point=True)


def findings(text, shape, *, written=None, **options):
    """Lint knows no writer."""
    return expression_findings(binding_for(text, shape, **options))


def checker(text, shape, **options):
    """A function from top-level values, where a decimal with a scale is a count of units, to violations."""
    binding = binding_for(text, shape, **options)
    rules, _ = bind_expressions(binding, binding.stream)
    binding.root.freeze()
    scope = Scope(binding)
    emit_steps(scope, Steps(tuple(rules)))
    function = scope.code.fork()
    function.add("found = []")
    function.add(*(f"{variable} = values[{name!r}]" for name, variable in scope.variables.items()))
    function.extend(scope.code)
    function.add("return found")
    return function.define("check", "values, key=None, headers=None, timestamp=None, unknown=()")


def outcome(violations):
    """True, False, "error" or "limit"."""
    if not violations:
        return True
    (violation,) = violations
    assert "unexpected type" not in violation.message
    if violation.code == "limit":
        return "limit"
    return "error" if " cannot be evaluated" in violation.message else False


def evaluate(text, shape=None, values=None, **options):
    shape = shape or record()
    errors = [found.message for found in findings(text, shape, **options) if found.severity == "error"]
    assert not errors
    return outcome(checker(text, shape, **options)(values or {}))
