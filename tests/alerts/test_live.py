"""Kafka, a gateway process and Prometheus, with nothing simulated between them."""

import json
import re
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager

from tests.support.broker import free_port
from tests.support.environment import tool
from tests.support.gateway import Gateway
from tests.support.streams import check, contract_text, field
from tests.support.topics import eventually, unique


class Prometheus:
    def __init__(self, address):
        self.address = address

    def get(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
            return json.load(response)["data"]

    def query(self, text):
        return self.get("query", query=text)["result"]

    def answers(self):
        try:
            return bool(self.query("vector(1)"))
        except OSError:
            return False

    def firing(self):
        alerts = self.get("alerts")["alerts"]
        return {alert["labels"]["alertname"]: alert for alert in alerts if alert["state"] == "firing"}


@contextmanager
def scraping(folder, target, rules):
    (folder / "rules.yml").write_text(rules)
    job = {"job_name": "gateway", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
    (folder / "prometheus.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    process = subprocess.Popen([tool("prometheus"), "--log.level=warn", *flags], cwd=folder)
    try:
        prometheus = Prometheus(address)
        eventually(prometheus.answers, "Prometheus to start")
        yield prometheus
    finally:
        process.kill()
        process.wait()


def sales_contract(topic):
    return contract_text(
        field("id", unique=True),
        field("region"),
        field("amount", "number", logicalTypeOptions={"minimum": 0}),
        field("at", "timestamp"),
        topic=topic,
        settings={"eventTime": "at"},
        quality=[
            check(
                "median",
                check="quantile",
                field="amount",
                q=0.5,
                baseline={"EU": 48, "US": 48},
                band="25%",
                by="region",
            ),
            check("morning", check="landedBy", time="05:30"),
        ],
        sla=[
            {"property": "frequency", "value": "5s"},
            {
                "property": "latency",
                "value": "30m",
                "customProperties": [{"property": "window", "value": "5s"}],
            },
            {"property": "retention", "value": "30d"},
        ],
        servers=[{"server": "local", "type": "kafka", "host": "127.0.0.1:9092", "format": "json"}],
        team={"name": "tills"},
    )


def sales(region, amount, count):
    sale = {"region": region, "amount": amount, "at": int(time.time() * 1000)}
    return [json.dumps({"id": unique("sale"), **sale}).encode() for _ in range(count)]


def test_prometheus_sees_a_running_gateways_alerts_fire_and_fills_the_dashboard(kafka, cli, tmp_path):
    topic, contract = unique("sales"), tmp_path / "sales.odcs.yaml"
    contract.write_text(sales_contract(topic))
    kafka.create(f"{topic}.raw", topic, config={"retention.ms": "86400000"})
    rules = cli("alerts", contract, "--interval", "1s").out
    with (
        Gateway(tmp_path, contract, "-b", kafka.address, "--create-topics") as gateway,
        scraping(tmp_path, gateway.ready().await_event("listening")["address"], rules) as prometheus,
    ):
        eventually(lambda: "ContractSilent" in prometheus.firing(), "silence to fire")
        kafka.produce(f"{topic}.raw", sales("EU", 48, 150) + sales("US", 4800, 150) + sales("EU", -1, 100))
        eventually(
            lambda: prometheus.query('contract_gateway:guarantee_broken{guarantee="latency"} == 0'), "lag"
        )

        expected = {"ContractQuantileDrift", "ContractViolationRate", "ContractRetentionShort"}
        eventually(lambda: prometheus.firing().keys() - {"ContractSilent"} == expected, f"only {expected}")
        drift = prometheus.firing()["ContractQuantileDrift"]
        assert (drift["labels"]["segment"], drift["labels"]["owner"]) == ("US", "tills")
        assert drift["annotations"]["description"].endswith(
            "above 60 must be at most 50%. It is 100% for US."
        )

        evaluated = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in evaluated} == {"ok"}
        exported = {sample.name for sample in gateway.metrics()}
        # These appear only with their event. The relay's tests cause each event and read its series.
        events = {"removed", "start_failed", "topic_replaced_timestamp_seconds"}
        absent = set(re.findall(r"contract_gateway_\w+", rules)) - exported
        assert absent == {f"contract_gateway_{name}" for name in events}

        for panel in json.loads(cli("alerts", "--dashboard").out)["panels"]:
            for target in panel["targets"]:
                query = re.sub(r"\$(contract|topic|mode)", ".*", target["expr"])
                series = prometheus.query(query.replace("$__rate_interval", "10m"))
                assert series, f"{panel['title']} is empty"
                legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
                assert legend <= {label for each in series for label in each["metric"]}
