"""Running our rules in promtool, on series made by the real validator and its metrics."""

import json
import subprocess
from collections import Counter
from datetime import timedelta

from prometheus_client import CollectorRegistry

from gateway.alerts.contract_rules import contract_group
from gateway.alerts.health_rules import health_group
from gateway.alerts.promql import string
from gateway.alerts.rule_file import RuleSettings, rule_file
from gateway.relay.guarantee_metrics import GuaranteeMetrics
from gateway.violations import first_error
from tests.support.environment import tool
from tests.support.streams import NOON, Partition

HEALTHY = {
    ("contract_info",): 1,
    ("assigned_partitions",): 1,
    ("paused", ("cause", "broker")): 0,
    ("paused", ("cause", "halted")): 0,
    ("consumer_lag_records", ("partition", "0")): 0,
}


def judged(stream, records, sent=NOON):
    """The partition after these records, and how many of them had errors."""
    partition = Partition(stream)
    return partition, sum(first_error(partition.judge(record, sent)) is not None for record in records)


def traffic(contract, records, delay=1):
    """What each counter gains from these records, committed `delay` seconds after they were sent."""
    stream, registry = contract.streams[0], CollectorRegistry()
    partition, failing = judged(stream, records)
    GuaranteeMetrics(stream, {}, registry).add(partition.tally, NOON / 1000 + delay)
    gains = {
        (sample.name.removeprefix("contract_gateway_"), *sample.labels.items()): sample.value
        for family in registry.collect()
        for sample in family.samples
        if family.type != "gauge" and not sample.name.endswith("_sum")
    }
    return gains | {
        ("records_total", ("outcome", "forwarded")): len(records) - failing,
        ("records_total", ("outcome", "dead_lettered")): failing,
        ("failing_records_total",): failing,
        ("replayed_records_total",): 0,
    }


def times(factor, gains):
    return {series: gain * factor for series, gain in gains.items()}


class History:
    """What Prometheus scraped, one phase after another, with the alerts expected at their ends.

    Time starts at 1970-01-01, a Thursday. Each step is one scrape and one evaluation.
    """

    def __init__(self, contract, step=5, replicas=1, **settings):
        self.contract, self.step, self.replicas = contract, step, replicas
        self.settings = RuleSettings(interval=timedelta(minutes=step), **settings)
        self.scrapes, self.counters, self.checks, self.alert_checks = [], Counter(), [], []

    @property
    def minute(self):
        return (len(self.scrapes) - 1) * self.step

    def run(self, minutes, gains, gauges=None):
        """`gains` are for each step, and each replica."""
        for _ in range(minutes // self.step + (not self.scrapes)):
            self.counters.update(gains)
            self.scrapes.append({**self.counters, **HEALTHY, **(gauges or {})})
        return self

    def down(self, minutes):
        """No gateway answers. The next one starts from zero."""
        self.scrapes += [{}] * (minutes // self.step)
        self.counters = Counter()
        return self

    def firing(self, *alerts):
        """Exactly these fire now. Each is a name, or `name/segment`."""
        wanted = [dict(zip(("alertname", "segment"), alert.split("/"), strict=False)) for alert in alerts]
        return self.gives(
            'group by (alertname, segment) (ALERTS{alertstate="firing"})', *((w, 1) for w in wanted)
        )

    def never_fired(self):
        return self.gives(f'max_over_time(ALERTS{{alertstate="firing"}}[{self.minute + 1}m])')

    def gives(self, query, *samples):
        expected = [{"labels": _selector("", labels.items()), "value": value} for labels, value in samples]
        self.checks.append({"expr": query, "eval_time": f"{self.minute}m", "exp_samples": expected})
        return self

    def notifies(self, name, labels, annotations):
        alert = {"exp_labels": labels, "exp_annotations": annotations}
        self.alert_checks.append({"alertname": name, "eval_time": f"{self.minute}m", "exp_alerts": [alert]})
        return self

    def verify(self, folder, rules=None, target=()):
        """Fails unless promtool agrees. `target` holds labels that Prometheus adds to all it scrapes."""
        stream, step = self.contract.streams[0], f"{self.step}m"
        groups = [
            contract_group(self.contract, stream, self.settings),
            health_group([self.contract], self.settings),
        ]
        (folder / "rules.yml").write_text(rules or rule_file(groups, self.settings), encoding="utf-8")
        identity = [("contract", self.contract.id), ("topic", stream.topic), ("mode", "enforce"), *target]
        series = [
            {
                "series": _selector(
                    f"contract_gateway_{name}", dict([*identity, ("pod", str(pod)), *labels]).items()
                ),
                "values": " ".join(str(scrape.get((name, *labels), "stale")) for scrape in self.scrapes),
            }
            for name, *labels in dict.fromkeys(key for scrape in self.scrapes for key in scrape)
            for pod in range(self.replicas)
        ]
        test = {"interval": step, "input_series": series}
        test |= {"promql_expr_test": self.checks, "alert_rule_test": self.alert_checks}
        document = {"rule_files": ["rules.yml"], "evaluation_interval": step, "tests": [test]}
        (folder / "test.yml").write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        promtool(folder, "test", "rules", "test.yml")


def promtool(folder, *arguments):
    done = subprocess.run([tool("promtool"), *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _selector(name, labels):
    return name + "{" + ", ".join(f"{label}={string(value)}" for label, value in labels if value) + "}"
