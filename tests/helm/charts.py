"""Running Helm, and the values that the tests share."""

import json
import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.environment import ROOT, tool

CHART = ROOT / "helm"
EXAMPLES = {
    file.relative_to(ROOT).as_posix(): file.read_text()
    for pattern in ("contracts/*.yaml", "contracts/*.json", "avro/*.avsc", "proto/*.proto")
    for file in ROOT.glob(pattern)
}
MINIMAL = {"kafka": {"bootstrapServers": "kafka.example.com:9092"}, "contracts": {"files": EXAMPLES}}
EXISTING = MINIMAL | {
    "contracts": {"existingConfigMap": "ours"},
    "keda": {"enabled": True, "streams": [{"topic": "orders"}]},
    "podDisruptionBudget": {"enabled": False},
}
AUDIT = {"jobs": {"daily": {"schedule": "0 3 * * *", "contract": "contracts/orders.odcs.yaml"}}}
EVERYTHING = MINIMAL | {
    "image": {"repository": "registry.example.com/gateway", "digest": "sha256:" + "0" * 64},
    "imagePullSecrets": [{"name": "pull"}],
    "kafka": {
        "bootstrapServers": "kafka.example.com:9093",
        "properties": {"security.protocol": "SASL_SSL"},
        "secretProperties": {"sasl.password": {"name": "kafka", "key": "password"}},
        "secretFiles": {"ssl.ca.location": {"name": "kafka", "key": "ca.crt"}},
    },
    "registry": {
        "url": "https://schemas.example.com",
        "secretProperties": {"token": {"name": "schemas", "key": "token"}},
        "secretFiles": {"ca": {"name": "schemas", "key": "ca.crt"}},
    },
    "metrics": {"host": "::"},
    "extraEnv": [{"name": "TZ", "value": "UTC"}],
    "extraVolumes": [{"name": "more", "emptyDir": {}}],
    "extraVolumeMounts": [{"name": "more", "mountPath": "/more"}],
    "pod": {
        "labels": {"team": "platform"},
        "annotations": {"example.com/note": "yes"},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"key": "streaming", "operator": "Exists"}],
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        ],
    },
    "serviceAccount": {
        "create": True,
        "annotations": {"iam.gke.io/gcp-service-account": "gateway@example.com"},
    },
    "podDisruptionBudget": {"maxUnavailable": "25%"},
    "networkPolicy": {"enabled": True, "egress": [{"ports": [{"port": 9093}, {"port": 443}]}]},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True},
    "dashboard": {"enabled": True, "annotations": {"grafana_folder": "Kafka"}},
    "keda": {"enabled": True, "authenticationRef": {"name": "kafka"}, "triggerMetadata": {"tls": "enable"}},
    "audit": AUDIT,
}


class RefusedError(Exception):
    """What Helm or the API server said."""


class Helm:
    """It knows only the cluster of `kubeconfig`, and nothing of the user's own settings."""

    def __init__(self, folder, kubeconfig=None):
        self._folder = folder
        self._env = {"HOME": str(folder), "KUBECONFIG": str(kubeconfig or folder / "no-cluster")}

    def __call__(self, *arguments, values):
        file = self._folder / "values.json"
        file.write_text(json.dumps(values, ensure_ascii=False))
        command = [tool("helm"), *arguments, "--values", file]
        finished = subprocess.run(command, env=self._env, capture_output=True, text=True)
        if finished.returncode:
            raise RefusedError(finished.stdout + finished.stderr)
        return finished.stdout

    def render(self, values, *flags, chart=CHART, release="orders"):
        text = self("template", release, chart, "--namespace=prod", *flags, values=values)
        return Manifests(filter(None, YAML(typ="safe").load_all(text)))


class Manifests(list):
    def one(self, kind, suffix=""):
        [found] = [
            each for each in self if each["kind"] == kind and each["metadata"]["name"].endswith(suffix)
        ]
        return found

    @property
    def pod(self):
        return self.one("Deployment")["spec"]["template"]


def parent_chart(folder):
    parent = shutil.copytree(Path(__file__).with_name("shop"), folder / "shop")
    shutil.copytree(CHART, parent / "charts/kafka-contract-gateway")
    return parent
