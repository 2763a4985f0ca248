"""A real kube-apiserver and etcd, on loopback. No controller runs, so tests make the pods themselves."""

import json
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager

from tests.helm.charts import CHART, Helm, RefusedError
from tests.support.broker import free_port
from tests.support.environment import tool
from tests.support.topics import PATIENCE, eventually, unique

# The operators' kinds, without their schemas: enough for Helm to install such objects.
_CUSTOM_KINDS = {
    "ServiceMonitor": ("monitoring.coreos.com", "v1"),
    "PrometheusRule": ("monitoring.coreos.com", "v1"),
    "ScaledObject": ("keda.sh", "v1alpha1"),
}
_GROUPS = {
    "deployments": "apis/apps/v1",
    "cronjobs": "apis/batch/v1",
    "scaledobjects": "apis/keda.sh/v1alpha1",
}


class ApiServer:
    def __init__(self, folder):
        self.folder, self.port, self.token = folder, free_port(), secrets.token_hex()
        self.url, self.kubeconfig = f"https://127.0.0.1:{self.port}", folder / "kubeconfig"
        self.certificate, self.key = folder / "server.crt", folder / "server.key"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run([tool("openssl"), *request.split(), *files], check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{self.token},tests,tests,system:masters\n")
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "tests", "cluster": cluster}],
            "users": [{"name": "tests", "user": {"token": self.token}}],
            "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
            "current-context": "tests",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.certificate))
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)

    def request(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{path}", body and json.dumps(body).encode(), headers)
        try:
            with self._opener.open(request, timeout=PATIENCE) as response:
                return response.read()
        except urllib.error.HTTPError as error:
            raise RefusedError(error.read().decode()) from None

    def serves(self, path):
        try:
            return self.request(path)
        except (OSError, RefusedError):
            return None

    def define(self, kind, group, version):
        plural = f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
        spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.request("apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        eventually(lambda: self.serves(f"apis/{group}/{version}/{plural}"), f"the kind {kind}")


@contextmanager
def api_server(folder):
    server, log = ApiServer(folder), folder / "log"
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": server.port,
        "tls-cert-file": server.certificate,
        "tls-private-key-file": server.key,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        # As in real clusters, so that it is Pod Security that refuses such a pod.
        "allow-privileged": "true",
        "service-account-issuer": server.url,
        "service-account-key-file": server.key,
        "service-account-signing-key-file": server.key,
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    with ExitStack() as stack:
        output, processes = stack.enter_context(log.open("wb")), []
        for program, flags in (("etcd", etcd), ("kube-apiserver", api)):
            command = [tool(program), *(f"--{name}={value}" for name, value in flags.items())]
            processes.append(stack.enter_context(subprocess.Popen(command, env={}, stderr=output)))
            stack.callback(processes[-1].kill)

        def ready():
            assert all(process.poll() is None for process in processes), log.read_text()[-3000:]
            return server.serves("readyz")

        eventually(ready, "kube-apiserver")
        for kind, (group, version) in _CUSTOM_KINDS.items():
            server.define(kind, group, version)
        yield server


class Namespace:
    """It enforces the restricted Pod Security level."""

    def __init__(self, server, folder):
        self.name = unique("restricted")
        self._server, self._helm = server, Helm(folder, server.kubeconfig)
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        server.request("api/v1/namespaces", {"metadata": {"name": self.name, "labels": labels}})
        self.create("serviceaccounts", {"metadata": {"name": "default"}})

    def install(self, values, chart=CHART, release="orders"):
        return self._helm("upgrade", "--install", release, chart, "--namespace", self.name, values=values)

    def create(self, resource, body):
        return json.loads(self._server.request(f"{self._path(resource)}?fieldValidation=Strict", body))

    def get(self, resource, name):
        return json.loads(self._server.request(f"{self._path(resource)}/{name}"))

    def all(self, resource):
        return json.loads(self._server.request(self._path(resource)))["items"]

    def admit(self, resource):
        """The pod of the one Deployment or CronJob. Pod Security refuses pods, and never their templates."""
        [workload] = self.all(resource)
        template = workload["spec"].get("jobTemplate", workload)["spec"]["template"]
        template["metadata"]["name"] = unique("pod")
        return self.create("pods", template)

    def _path(self, resource):
        return f"{_GROUPS.get(resource, 'api/v1')}/namespaces/{self.name}/{resource}"
