"""What the chart renders, and what it refuses."""

import base64
import json
import re
import shlex
from dataclasses import fields

import pytest
from ruamel.yaml import YAML

from gateway.cli.registry_options import REGISTRY_KEYS, registry_key
from gateway.contract.loading import load_contracts
from gateway.contract.model import Mode
from gateway.limits import Limits
from gateway.relay.options import group_of
from gateway.relay.service import DRAIN_SECONDS
from tests.helm.charts import CHART, EVERYTHING, EXAMPLES, EXISTING, MINIMAL, RefusedError, parent_chart
from tests.support.environment import ROOT
from tests.support.prometheus import promtool
from tests.support.streams import contract_text, field

SCHEMA = json.loads((CHART / "values.schema.json").read_text())
DIALECTS = {
    "plain.yaml": contract_text(field("id"), topic="plain"),
    "renamed.YML": contract_text(field("id"), settings={"topic": "sales.v2", "rawTopic": "incoming"}),
    "trial/observed.yaml": contract_text(field("id"), topic="trial", settings={"mode": "observe"}),
    "two.yaml": """\ufeffapiVersion: v3.1.0\r
kind: DataContract\r
id: two\r
version: 1.0.0\r
status: active\r
schema:\r
  - {name: first, physicalName: first.v1, properties: [{name: id}]}\r
  - {name: second, properties: [{name: id}]}\r
""",
    "page.yaml": "dataset: page\nschema: [{name: id, type: STRING}]\nstream: {rawTopic: page-in}\n",
    "bare.yaml": "dataset: bare\nschema: [{name: id, type: STRING}]\n",
    "older.yaml": """dataContractSpecification: 1.1.0
id: older
info: {title: Older, version: 1.0.0}
servers: {prod: {type: kafka, host: "kafka.example.com:9092", topic: older.v1, format: json}}
models: {older: {fields: {id: {type: string}}}}
""",
    "models.yaml": """dataContractSpecification: 1.1.0
id: models
info: {title: Models, version: 1.0.0}
models:
  left: {fields: {id: {type: string}}, config: {stream: {rawTopic: left-in}}}
  right: {fields: {id: {type: string}}}
""",
    "not-a-contract.yaml": "- a\n- list\n",
}


def with_files(files):
    return MINIMAL | {"contracts": {"files": files}}


def selects(selector, pod):
    return selector.items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize("values", [{}, MINIMAL, EXISTING, EVERYTHING])
def test_lint_finds_nothing(helm, values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicaCount": 3}, "replicaCount"),
        ({"serviceAccount": {"annotations": {"a": "b"}}}, "set serviceAccount.create"),
        ({"registry": {"properties": {"bearer.auth.client.secret": "x"}}}, "bearer.auth.client.secret"),
        ({"keda": {"enable": True}}, "enable"),
        ({"mode": "strict"}, "mode"),
        ({"contracts": {}}, "no contracts are given"),
        ({"contracts": {"files": EXAMPLES, "existingConfigMap": "ours"}}, "not both"),
        ({"contracts": {"files": {"orders.yaml": "contracts/orders.yaml"}}}, "use --set-file"),
        ({"contracts": {"files": {"../orders.yaml": "dataset: a"}}}, "../orders.yaml"),
        ({"contracts": {"files": {"a.yaml": "dataset: a\nschema: [\n"}}}, "a.yaml is not valid YAML"),
        ({"contracts": {"files": EXAMPLES | {"avro__orders.avsc": ""}}}, "would share the ConfigMap key"),
        ({"kafka": {}}, "set kafka.bootstrapServers"),
        ({"kafka": MINIMAL["kafka"] | {"properties": {"sasl.password": "x"}}}, "kafka.secretProperties"),
        ({"registry": {"url": "https://user:word@schemas.example.com"}}, "url"),
        ({"stateMemory": "1Gi"}, "stateMemory=1Gi and workers=1 need 1622Mi"),
        ({"workers": 2}, "need 854Mi"),
        ({"resources": {"limits": {"memory": 500000000}}}, "need 598Mi"),
        ({"resources": {"limits": {"memory": "0.5Gi"}}}, "need 598Mi"),
        ({"networkPolicy": {"enabled": True}}, "would cut the gateway off"),
        ({"prometheusRule": {"enabled": True}}, "set serviceMonitor.enabled"),
        ({"serviceMonitor": {"interval": "5m"}}, "interval"),
        ({"keda": {"enabled": True}, "deployment": {"enabled": False}}, "a sidecar scales with its pod"),
        ({"keda": {"enabled": True}, "contracts": {"existingConfigMap": "ours"}}, "keda.streams"),
        ({"keda": {"enabled": True}, "contracts": {"files": {"a.yaml": "dataset: 1.10"}}}, "in quotes"),
        ({"audit": {"jobs": {"a": {"schedule": "@daily", "contract": "b.yaml"}}}}, "there is no file b.yaml"),
    ],
)
def test_a_mistake_in_the_values_is_refused_by_name(helm, change, message):
    with pytest.raises(RefusedError, match=re.escape(message)):
        helm.render(MINIMAL | change)


def test_workload_identity_reaches_the_account_and_every_pod(helm):
    role, label = (
        {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/g"},
        {"azure.workload.identity/use": "true"},
    )
    values = {"pod": {"labels": label}, "serviceAccount": {"create": True, "annotations": role}}
    rendered = helm.render(EVERYTHING | values | {"registry": {"url": "glue://eu-west-1/shop"}})
    account = rendered.one("ServiceAccount")["metadata"]
    assert account["annotations"] == role
    for pod in (rendered.pod, rendered.one("CronJob")["spec"]["jobTemplate"]["spec"]["template"]):
        assert pod["spec"]["serviceAccountName"] == account["name"]
        assert label.items() <= pod["metadata"]["labels"].items()
    existing = helm.render(MINIMAL | {"pod": {"serviceAccountName": "ours"}})
    assert existing.pod["spec"]["serviceAccountName"] == "ours"
    assert "serviceAccountName" not in helm.render(MINIMAL).pod["spec"]


def test_each_registry_setting_of_the_chart_is_one_that_the_gateway_has():
    groups = SCHEMA["properties"]["registry"]["properties"]
    names = [
        name
        for key in ("properties", "secretProperties", "secretFiles")
        for name in groups[key]["propertyNames"]["enum"]
    ]
    known = {registry_key(f"registry.{name}".removesuffix(".file")) for name in names}
    assert known == set(REGISTRY_KEYS) - {"registry.url"}


def test_the_schema_keeps_up_with_the_gateway():
    values = SCHEMA["properties"]
    assert values["max"]["propertyNames"]["enum"] == [limit.name for limit in fields(Limits)]
    assert values["deployment"]["properties"]["terminationGracePeriodSeconds"]["minimum"] >= DRAIN_SECONDS + 5
    version = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
    assert YAML(typ="safe").load(CHART / "Chart.yaml")["appVersion"] == version


def test_every_setting_becomes_a_flag_that_run_has(helm, cli):
    values = {"mode": "warn", "start": "group:old", "delivery": "at-least-once", "logLevel": "debug"}
    values |= {"createTopics": True, "mirrorSubjects": True, "skipLostOffsets": True}
    values |= {"max": {"record_bytes": 4000000}, "metrics": {"host": "::"}}
    values["kafka"] = MINIMAL["kafka"] | {"properties": {"sasl.username": "$$a$(TMPDIR)"}}
    arguments = helm.render(MINIMAL | values).pod["spec"]["containers"][0]["args"]
    expected = """--mode=warn --start=group:old --delivery=at-least-once --log-level=debug --create-topics
        --mirror-subjects --skip-lost-offsets --max=record_bytes=4000000 --listen=[::]:9464
        sasl.username=$$$$a$$(TMPDIR)"""
    assert set(expected.split()) <= set(arguments)
    flags = {word.partition("=")[0] for word in arguments if word.startswith("--")}
    assert flags <= set(re.findall(r"--[a-z-]+", cli("run", "--help").out))


@pytest.mark.parametrize(
    "content",
    [
        b'# {{ .Release.Name }} {{ fail "run" }} $(HOME)\n---\n\t  last\n\n\n',
        "\ufeff  größe: \x7f \x85 \u2028 📦\r\n".encode(),
        b"<no value>",
        "größe".encode("utf-16"),
        "größe".encode("latin-1"),
    ],
)
def test_a_file_reaches_the_configmap_byte_for_byte(helm, tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    rendered = helm.render(MINIMAL, "--set-file", rf"contracts.files.a/b\.yaml={tmp_path / 'file'}")
    found = rendered.one("ConfigMap")
    text = found["data"].get("a__b.yaml")
    assert (text.encode() if text else base64.b64decode(found["binaryData"]["a__b.yaml"])) == content


@pytest.mark.parametrize("mode", ["", "observe", "enforce"])
def test_keda_watches_the_groups_and_topics_that_the_gateway_reads(helm, tmp_path, mode):
    folder = tmp_path / "contracts"
    (folder / "trial").mkdir(parents=True)
    for path, text in DIALECTS.items():
        (folder / path).write_bytes(text.encode())
    contracts = load_contracts([folder], mode=Mode(mode) if mode else None)
    expected = [(group_of(each, "g"), each.raw_topic) for contract in contracts for each in contract.streams]
    rendered = helm.render(with_files(DIALECTS) | {"keda": {"enabled": True}, "group": "g", "mode": mode})
    triggers = [trigger["metadata"] for trigger in rendered.one("ScaledObject")["spec"]["triggers"]]
    assert sorted((each["consumerGroup"], each["topic"]) for each in triggers) == sorted(expected)
    assert len(expected) == 10
    assert "replicas" not in rendered.one("Deployment")["spec"]


def test_keda_takes_listed_streams_for_an_existing_configmap(helm):
    streams = [{"topic": "a"}, {"topic": "b", "rawTopic": "in", "mode": "observe"}]
    keda = {"enabled": True, "streams": streams, "lagThreshold": 2000000}
    triggers = helm.render(EXISTING | {"keda": keda}).one("ScaledObject")["spec"]["triggers"]
    assert [
        [each["metadata"][key] for key in ("consumerGroup", "topic", "lagThreshold")] for each in triggers
    ] == [
        ["gateway.a", "a.raw", "2000000"],
        ["gateway.b.observe", "in", "2000000"],
    ]


def test_pods_roll_only_for_a_change_that_cannot_be_reloaded(helm):
    def pod(**change):
        return helm.render(with_files({"sales.yaml": contract_text(field("id"), **change)})).pod

    before = pod()
    assert pod(version="2.0.0", settings={"mode": "warn"}) == before
    assert pod(id="other") != before
    for settings in ({"mode": "observe"}, {"topic": "a"}, {"rawTopic": "a"}, {"deadLetterTopic": "a"}):
        assert pod(settings=settings) != before


def test_selectors_find_the_gateway_and_only_the_network_policy_finds_audits(helm):
    rendered = helm.render(EVERYTHING)
    pods = rendered.pod, rendered.one("CronJob")["spec"]["jobTemplate"]["spec"]["template"]
    service = rendered.one("Service")
    for selector, expected in (
        (service["spec"]["selector"], [True, False]),
        (rendered.one("PodDisruptionBudget")["spec"]["selector"]["matchLabels"], [True, False]),
        (rendered.one("NetworkPolicy")["spec"]["podSelector"]["matchLabels"], [True, True]),
    ):
        assert [selects(selector, pod) for pod in pods] == expected
    monitor = rendered.one("ServiceMonitor")["spec"]
    assert selects(monitor["selector"]["matchLabels"], service)
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


def test_a_sidecar_is_scraped_and_its_pod_is_otherwise_left_alone(helm, tmp_path):
    values = {"gateway": EVERYTHING | {"keda": {"enabled": False}}}
    rendered = helm.render(values, chart=parent_chart(tmp_path))
    assert rendered.one("Deployment")["metadata"]["name"] == "shop"
    assert selects(rendered.one("Service")["spec"]["selector"], rendered.pod)
    assert not selects(rendered.one("NetworkPolicy")["spec"]["podSelector"]["matchLabels"], rendered.pod)
    assert "PodDisruptionBudget" not in {each["kind"] for each in rendered}


def test_naming_no_scrapers_admits_none(helm):
    policy = EVERYTHING["networkPolicy"] | {"metricsFrom": []}
    spec = helm.render(MINIMAL | {"networkPolicy": policy}).one("NetworkPolicy")["spec"]
    assert "Ingress" in spec["policyTypes"]
    assert "ingress" not in spec


def test_the_dashboard_and_rules_are_those_of_gateway_alerts(helm, cli, tmp_path):
    """tests/alerts runs their queries against a real Prometheus."""
    matchers = ["--match", "namespace=prod", "--match", "job=orders-kafka-contract-gateway"]
    contract_rules = cli("alerts", ROOT / "contracts", "--only-contracts", *matchers).out
    team, runbook = "stream ops", "https://wiki.example.com/alerts?a=1&b=2"
    health = cli("alerts", "--only-health", *matchers, "--platform-team", team, "--runbook-url", runbook).out
    rule = {"enabled": True, "platformTeam": team, "runbookUrl": runbook, "contractRules": contract_rules}
    rendered = helm.render(EVERYTHING | {"prometheusRule": rule})

    assert rendered.one("Service")["metadata"]["name"] == "orders-kafka-contract-gateway"
    spec, yaml = rendered.one("PrometheusRule")["spec"], YAML(typ="safe")
    assert spec["groups"] == yaml.load(health)["groups"] + yaml.load(contract_rules)["groups"], "make chart"
    [dashboard] = rendered.one("ConfigMap", "-dashboard")["data"].values()
    assert json.loads(dashboard) == json.loads(cli("alerts", "--dashboard").out), "make chart"
    (tmp_path / "rules.yml").write_text(json.dumps(spec))
    promtool(tmp_path, "check", "rules", "rules.yml")


@pytest.mark.parametrize("flags", [[], ["--only-contracts", "--kubernetes"]])
def test_contract_rules_printed_with_the_wrong_flags_are_refused(helm, cli, flags):
    rule = {"enabled": True, "contractRules": cli("alerts", ROOT / "contracts", *flags).out}
    with pytest.raises(RefusedError, match="--only-contracts"):
        helm.render(EVERYTHING | {"prometheusRule": rule})


def test_the_docs_examples_render(helm, monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/deploying.md").read_text()
    command = shlex.split(
        re.search(r"^helm upgrade (?:.*\\\n)*.*", page, re.MULTILINE)[0].replace("\\\n", "")
    )
    settings = command[command.index("./helm") + 1 :]
    assert "contracts__orders.odcs.yaml" in helm.render({}, *settings).one("ConfigMap")["data"]
    examples = re.findall(r"```yaml\n# values.yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        assert helm.render(MINIMAL | YAML(typ="safe").load(example)).pod
