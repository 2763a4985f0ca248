"""Records from the Java serializers of Apicurio and of AWS Glue."""

import json
import subprocess
import sys
from base64 import b64decode, b64encode
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from tests.support.broker import class_path
from tests.support.environment import tool
from tests.support.topics import Record

_HERE = Path(__file__).parent


def serialize(maker, jobs, folder):
    """Runs jobs in one JVM, and gives the records of each, by the same keys. Serialize.java reads a job."""
    tool("mvn")
    asked, answered = folder / "jobs.json", folder / "records.json"
    asked.write_text(json.dumps(list(jobs.values())))
    java = [tool("java"), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]
    jars = class_path(_HERE / f"{maker}-serdes-pom.xml")
    done = subprocess.run(
        [*java, "-cp", jars, _HERE / "Serialize.java", asked, answered], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-4000:]
    return {
        name: [
            Record(b64decode(value), headers=[(key, b64decode(each)) for key, each in headers] or None)
            for value, headers in records
        ]
        for name, records in zip(jobs, json.loads(answered.read_bytes()), strict=True)
    }


def protobuf_job(folder, file, message, values):
    """The part of a job for these plain values of a message, whose name lacks its package."""
    compiled = folder / f"{file}.pb"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", f"-o{compiled}", file]
    if not compiled.exists():
        subprocess.run(protoc, cwd=folder, check=True)
    pool, files = (
        descriptor_pool.DescriptorPool(),
        descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()),
    )
    for each in files.file:
        pool.Add(each)
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{files.file[-1].package}.{message}"))
    return {
        "datum": "protobuf",
        "schema": b64encode(compiled.read_bytes()).decode(),
        "message": message,
        "values": [
            b64encode(json_format.ParseDict(each, kind()).SerializeToString()).decode() for each in values
        ],
    }
