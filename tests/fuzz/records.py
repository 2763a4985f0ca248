"""Any bytes, as a record of any format, get a verdict."""

from functools import cache
from pathlib import Path

from gateway.contract.loading import load_contracts
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.source import Format, SchemaSource
from gateway.guarantees.tally import Tally
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.limits import Limits
from gateway.validation.validator import Validator

EXAMPLES = Path(__file__).resolve().parents[2] / "contracts"


@cache
def validators():
    streams = [stream for contract in load_contracts([EXAMPLES]) for stream in contract.streams]
    return [_validator(stream) for stream in streams]


def _validator(stream):
    writer = SchemaSource(stream.format, stream.schema_file.read_text(), stream.schema_file.name)
    framed = stream.model_copy(update={"framing": "registry"})
    return Validator(framed, values=lambda _: writer, limits=Limits(items=2000))


def seeds():
    for number, validator in enumerate(validators()):
        indexes = b"\0" if validator.stream.format is Format.PROTOBUF else b""
        for line in (EXAMPLES / f"{validator.stream.topic}.sample.jsonl").read_bytes().splitlines():
            yield bytes([number]) + indexes + validator.schema.encode(parse_json(line))
            yield bytes([number + 128]) + line


def test_one_input(data):
    if not data:
        return
    validator = validators()[data[0] % 128 % len(validators())]
    key_state, tally = KeyStateStore(validator.stream, MemoryBudget(10**6)), Tally(validator.stream)
    if data[0] < 128:
        violations = validator.check(
            b"\0\0\0\0\1" + data[1:], None, None, 1_772_442_845_000, 0, key_state, tally
        )
    else:
        try:
            document = parse_json(data[1:])
        except (MalformedError, LimitError):
            return
        violations = validator.check_plain(document, key_state=key_state, tally=tally)
    for violation in violations:
        assert str(violation).isprintable()
