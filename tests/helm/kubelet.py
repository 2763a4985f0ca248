"""Runs an admitted pod's gateway container as written: its command, variables, mounts and user.

Bubblewrap gives it a read-only root of its own, and this Python installation stands in for the image.
"""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.environment import ROOT, tool
from tests.support.gateway import Gateway
from tests.support.topics import unique

_IMAGE = ("/usr", "/lib", "/lib64", "/bin", "/etc/ld.so.cache", sys.base_prefix, sys.prefix, ROOT / "gateway")


class Container(Gateway):
    def __init__(self, namespace, pod, folder):
        self._namespace, self._folder = namespace, folder / pod["metadata"]["name"]
        self.spec = (pod["spec"].get("initContainers") or pod["spec"]["containers"])[0]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        self._volumes = {mount["name"]: volumes[mount["name"]] for mount in self.spec["volumeMounts"]}
        self.refresh_volumes()
        self._log, self._info = self._folder / "log", self._folder / "info.json"
        env = {"PATH": str(Path(sys.executable).parent)}
        env |= {variable["name"]: self._value_of(variable) for variable in self.spec["env"]}
        command = [_expanded(word, env) for word in self.spec["command"] + self.spec["args"]]
        with self._log.open("wb") as log, self._info.open("wb") as info:
            sandbox = [tool("bwrap"), "--info-fd", str(info.fileno()), *map(str, self._confinement())]
            self.process = subprocess.Popen(
                [*sandbox, *command], env=env, stdout=log, stderr=log, pass_fds=[info.fileno()]
            )

    def refresh_volumes(self):
        for name, volume in self._volumes.items():
            (self._folder / name).mkdir(parents=True, exist_ok=True)
            if "emptyDir" not in volume:
                _project(self._folder / name, self._files_of(volume))

    def probe(self, kind):
        request = self.spec[kind]["httpGet"]
        assert self.await_event("listening")["address"].endswith(f":{request['port']}")
        return self.get(request["path"])[0]

    def stop(self):
        os.kill(json.loads(self._info.read_text())["child-pid"], signal.SIGTERM)
        return self.wait()

    def _confinement(self):
        context = self.spec["securityContext"]
        yield from ("--die-with-parent", "--unshare-user", "--cap-drop", "ALL", "--chdir", "/")
        yield from ("--uid", context["runAsUser"], "--gid", context["runAsGroup"], "--dev", "/dev")
        for mount in self.spec["volumeMounts"]:
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            yield from (kind, self._folder / mount["name"], mount["mountPath"])
        for path in _IMAGE:
            yield from ("--ro-bind-try", path, path)
        if context["readOnlyRootFilesystem"]:
            yield from ("--remount-ro", "/")

    def _value_of(self, variable):
        if "value" in variable:
            return _expanded(variable["value"], {})
        source = variable["valueFrom"]["secretKeyRef"]
        return self._entries("secrets", source["name"])[source["key"]].decode()

    def _files_of(self, volume):
        files = {}
        for source in volume["projected"]["sources"] if "projected" in volume else [volume]:
            resource, key = ("secrets", "secret") if "secret" in source else ("configmaps", "configMap")
            entries = self._entries(resource, source[key]["name"])
            items = source[key].get("items") or [{"key": name, "path": name} for name in entries]
            files |= {item["path"]: entries[item["key"]] for item in items}
        return files

    def _entries(self, resource, name):
        found = self._namespace.get(resource, name)
        decode = base64.b64decode if resource == "secrets" else str.encode
        binary = {key: base64.b64decode(value) for key, value in found.get("binaryData", {}).items()}
        return {key: decode(value) for key, value in found.get("data", {}).items()} | binary


def _expanded(text, env):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda match: env.get(match[1], match[0]) if match[1] else "$", text)


def _project(folder, files):
    """The kubelet's layout: top-level names link through `..data`, which is swapped in one step."""
    fresh, data = folder / unique("..version"), folder / "..data"
    for path, content in files.items():
        (fresh / path).parent.mkdir(parents=True, exist_ok=True)
        (fresh / path).write_bytes(content)
    stale = data.resolve() if data.exists() else None
    (folder / "..next").symlink_to(fresh.name)
    (folder / "..next").replace(data)
    for entry in fresh.iterdir():
        if not (folder / entry.name).is_symlink():
            (folder / entry.name).symlink_to(f"..data/{entry.name}")
    if stale:
        shutil.rmtree(stale)
