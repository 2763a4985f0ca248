"""`python -m tests.fuzz TARGET [SECONDS]` fuzzes one module of this folder with atheris."""

import hashlib
import sys
from importlib import import_module
from pathlib import Path

import atheris

name, seconds = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "60"
with atheris.instrument_imports(include=["gateway"], enable_loader_override=False):
    target = import_module(f"tests.fuzz.{name}")

    from gateway.codegen.builder import CodeBuilder

# Most of a decoder is generated, so that code must steer the fuzzer too.
if name in ("records", "columns", "envelopes"):
    define = CodeBuilder.define
    CodeBuilder.define = lambda self, *arguments: atheris.instrument_func(define(self, *arguments))

corpus = Path(__file__).resolve().parents[2] / ".tools/fuzz" / name
corpus.mkdir(parents=True, exist_ok=True)
for seed in getattr(target, "seeds", tuple)():
    (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

options = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=8192", f"-artifact_prefix={corpus}-"]
atheris.Setup([sys.argv[0], str(corpus), *options], target.test_one_input)
atheris.Fuzz()
