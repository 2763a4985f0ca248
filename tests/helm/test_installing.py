"""The chart on a real API server, and the containers that it admits on real Kafka."""

import json

import pytest

from gateway.contract.loading import load_contracts
from gateway.demo.producers import Phase, ShopProducer
from gateway.demo.shop import TEAMS
from tests.helm.charts import AUDIT, EVERYTHING, EXISTING, MINIMAL, RefusedError, parent_chart
from tests.helm.kubelet import Container
from tests.helm.kubernetes import Namespace, api_server
from tests.support import broker
from tests.support.environment import ROOT
from tests.support.pipeline import order
from tests.support.secured import SecuredBroker
from tests.support.topics import Record

TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started


@pytest.fixture
def namespace(server, tmp_path):
    return Namespace(server, tmp_path)


@pytest.fixture
def secured(tmp_path):
    broker.require_kafka()
    with SecuredBroker(tmp_path / "broker") as started:
        yield started


def local(address):
    metrics = {"host": "127.0.0.1", "port": broker.free_port()}
    return {"kafka": {"bootstrapServers": address}, "metrics": metrics, "createTopics": True}


def token_volumes(pod, container):
    mounted = {mount["name"] for mount in container["volumeMounts"] if mount["mountPath"] == TOKEN_FOLDER}
    return [
        volume for volume in pod["spec"]["volumes"] if volume["name"] in mounted and "projected" in volume
    ]


@pytest.mark.parametrize("values", [MINIMAL, EXISTING, EVERYTHING], ids=["minimal", "existing", "everything"])
def test_each_variant_installs_and_its_pods_pass_restricted_pod_security(namespace, values):
    namespace.install(values)
    for resource in ["deployments", "cronjobs"] if "audit" in values else ["deployments"]:
        pod = namespace.admit(resource)
        [container] = pod["spec"]["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert not token_volumes(pod, container)


def test_the_sidecar_is_admitted_and_gets_no_token_though_the_app_does(namespace, tmp_path):
    namespace.install({"gateway": MINIMAL}, parent_chart(tmp_path))
    pod = namespace.admit("deployments")
    [sidecar], [app] = pod["spec"]["initContainers"], pod["spec"]["containers"]
    assert sidecar["restartPolicy"] == "Always"
    assert not {"readinessProbe", "startupProbe"} & sidecar.keys()
    assert token_volumes(pod, app)
    assert not token_volumes(pod, sidecar)


@pytest.mark.parametrize("kind", ["deployment", "cronjob", "sidecar"])
def test_the_same_check_refuses_a_privileged_pod(namespace, tmp_path, kind):
    privileged = {"privileged": True, "allowPrivilegeEscalation": True}
    values = MINIMAL | {"audit": AUDIT, "securityContext": privileged}
    namespace.install(*(({"gateway": values}, parent_chart(tmp_path)) if kind == "sidecar" else (values,)))
    with pytest.raises(RefusedError, match=r"violates PodSecurity .*restricted.*: privileged"):
        namespace.admit("cronjobs" if kind == "cronjob" else "deployments")


def test_the_longest_names_are_valid_and_stay_apart(namespace):
    audit = {"jobs": {"n" * 20: AUDIT["jobs"]["daily"]}}
    for last in "ab":
        namespace.install(EVERYTHING | {"audit": audit}, release="r" * 52 + last)
    assert len(namespace.all("deployments")) == len(namespace.all("cronjobs")) == 2


def secret_login(namespace, secured):
    """Values by which a new SCRAM user, kept in a Secret, connects over TLS."""
    login = secured.new_trusted_user()
    secret = {"user": login["sasl.username"], "password": login["sasl.password"]}
    secret["ca.crt"] = (secured.certificates / "ca.pem").read_text()
    namespace.create("secrets", {"metadata": {"name": "login"}, "stringData": secret})
    return {
        "bootstrapServers": secured.at("SCRAMTLS"),
        "properties": {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "SCRAM-SHA-512",
            "message.max.bytes": 2000000,
        },
        "secretProperties": {
            "sasl.username": {"name": "login", "key": "user"},
            "sasl.password": {"name": "login", "key": "password"},
        },
        "secretFiles": {"ssl.ca.location": {"name": "login", "key": "ca.crt"}},
    }


@pytest.mark.kafka
def test_the_deployment_relays_three_formats_and_the_cronjob_audits(namespace, secured, registry, tmp_path):
    job = AUDIT["jobs"]["daily"] | {"args": ["--rule", "order_id+status.duplicate"]}
    values = MINIMAL | local(secured.address) | {"registry": {"url": registry.url}}
    values |= {"audit": {"jobs": {"keys": job}}}
    values |= {"kafka": secret_login(namespace, secured), "group": "checks", "keda": {"enabled": True}}
    namespace.install(values)
    streams = {each.streams[0].topic: each.streams[0] for each in load_contracts([ROOT / "contracts"])}
    producers = [ShopProducer(team, streams[team.topic], registry.url) for team in TEAMS]
    calm = Phase(drifted=False, bad_build=False, mended=False)
    for producer in producers:
        secured.create(raw := streams[producer.team.topic].raw_topic)
        records = (producer.next_record(calm) for _ in range(100))
        secured.produce(raw, [Record(value, key, headers) for key, value, headers in records])

    with Container(namespace, namespace.admit("deployments"), tmp_path) as gateway:
        gateway.until(lambda: gateway.probe("readinessProbe") == 200, "readiness")
        assert gateway.probe("startupProbe") == gateway.probe("livenessProbe") == 200
        gateway.await_metric("records_total", 300)
        assert gateway.stop() == 0
    for producer in producers:
        stream = streams[producer.team.topic]
        assert len(secured.read(stream.topic)) == 100 - producer.spoiled
        assert len(secured.read(stream.dead_letter_topic)) == producer.spoiled > 0

    [scaled] = namespace.all("scaledobjects")
    watched = [trigger["metadata"] for trigger in scaled["spec"]["triggers"]]
    assert len(watched) == 3
    for each in watched:
        assert secured.committed(each["consumerGroup"]) == {(each["topic"], 0): 100}

    with Container(namespace, namespace.admit("cronjobs"), tmp_path) as audit:
        assert audit.wait() == 0
        assert f"{len(secured.read('orders'))} records" in audit.log


def test_an_upgraded_contract_reaches_a_running_sidecar(namespace, pipeline, tmp_path):
    parent, settings = parent_chart(tmp_path), local(pipeline.kafka.address)

    def install(**stream):
        files = {"team/contracts/orders.yaml": pipeline.text(**stream)}
        namespace.install({"gateway": settings | {"contracts": {"files": files}}}, parent)
        return namespace.get("deployments", "shop")["metadata"]["generation"]

    generation = install()
    pipeline.create()
    pipeline.send([order(1, -1)])
    with Container(namespace, namespace.admit("deployments"), tmp_path) as sidecar:
        assert pipeline.codes(1) == ["range"]
        assert install(mode="warn") == generation
        sidecar.refresh_volumes()
        sidecar.await_event("reloaded")
        pipeline.send([order(2, -1)])
        assert pipeline.forwarded(1) == [order(2, -1)]
        assert sidecar.stop() == 0


@pytest.mark.parametrize("folder", ["", "contracts/"], ids=["flat", "items"])
def test_an_existing_configmap_gives_the_contract_its_schema(namespace, pipeline, tmp_path, folder):
    schema = json.dumps({"type": "object", "properties": {"id": {"type": "integer", "maximum": 1}}})
    paths = {"orders.yaml": f"{folder}orders.yaml", "orders.json": "schemas/orders.json"}
    contract = pipeline.text(schemaFile="../schemas/orders.json" if folder else "orders.json")
    data = {"orders.yaml": contract, "orders.json": schema}
    namespace.create("configmaps", {"metadata": {"name": "ours"}, "data": data})
    items = [{"key": key, "path": path} for key, path in paths.items() if folder]
    values = local(pipeline.kafka.address) | {"contracts": {"existingConfigMap": "ours", "items": items}}
    namespace.install(values | {"workers": 2 if folder else 1, "stateMemory": "64Mi"})
    pipeline.create()
    pipeline.send([order(1), order(2)])
    with Container(namespace, namespace.admit("deployments"), tmp_path) as gateway:
        gateway.await_metric("records_total", 2)
        assert gateway.stop() == 0
    assert pipeline.forwarded(1) == [order(1)]
    assert pipeline.codes(1) == ["schema"]
