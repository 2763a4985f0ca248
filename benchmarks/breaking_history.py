"""Times `gateway breaking` on one file, and on 200 files with 500 commits of history.

Run it with `python benchmarks/breaking_history.py`. Each commit adds a field to one file.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time

FILES, COMMITS, FIRST_FIELDS = 200, 500, 20


def protobuf(index, names):
    lines = ['syntax = "proto3";', f"package p{index};"]
    lines += [f'import "{index // 2}.proto";'] if index else []
    lines += ["message M {", f"p{index // 2}.M held = 1;"]
    lines += [f"string {name} = {number};" for number, name in enumerate(names, 2)]
    return "\n".join([*lines, "}"])


def avro(index, names):
    fields = [{"name": "held", "type": "M0"}] if index else []
    fields += [{"name": name, "type": ["null", "string"], "default": None} for name in names]
    return json.dumps({"type": "record", "name": f"M{index}", "fields": fields}, indent=1)


def json_schema(_, names):
    return json.dumps(
        {"type": "object", "properties": {name: {"type": "string"} for name in names}}, indent=1
    )


def make_repository(folder, suffix, write):
    choose = random.Random(1).randrange
    sizes, script = [FIRST_FIELDS] * FILES, []
    for commit in range(COMMITS):
        script.append(f"commit refs/heads/main\ncommitter Orders <orders@example.com> {commit} +0000\ndata 0")
        for index in [choose(FILES)] if commit else range(FILES):
            sizes[index] += 1
            text = write(index, [f"f{number}" for number in range(sizes[index])])
            script.append(f"M 644 inline {index}{suffix}\ndata {len(text)}\n{text}")
    for step, text in (
        ("init -q -b main", ""),
        ("fast-import --quiet", "\n".join(script)),
        ("reset -q --hard", ""),
    ):
        subprocess.run(["git", *step.split()], cwd=folder, input=text.encode(), check=True)


def timed(folder, path, against):
    command = [sys.executable, "-m", "gateway", "breaking", path, "--against", against]
    cpu, wall = sum(os.times()[2:4]), time.monotonic()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return f"{time.monotonic() - wall:5.2f} s ({sum(os.times()[2:4]) - cpu:.2f} s of CPU)"


def main():
    for suffix, write in ((".proto", protobuf), (".avsc", avro), (".json", json_schema)):
        with tempfile.TemporaryDirectory() as folder:
            make_repository(folder, suffix, write)
            one, whole = timed(folder, f"0{suffix}", f"0{suffix}"), timed(folder, ".", ".git#branch=main")
            print(f"{suffix:7} one file: {one}   {FILES} files, {COMMITS} commits: {whole}")


if __name__ == "__main__":
    main()
