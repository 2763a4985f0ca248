"""The faults. Each proves that it struck where it hurts, and returns a line that says how."""

import signal
import time
from functools import partial

from confluent_kafka import TopicPartition

from gateway.relay.scheduling import READING_AT_ONCE
from tests.chaos.checker import FORWARDED, verdicts
from tests.chaos.rig import PARTITIONS
from tests.support.pipeline import Pipeline
from tests.support.replicated import ENDS
from tests.support.secured import acl


def undisturbed(rig, _):
    """Shows that the checker's verdicts are those of a gateway that is left alone."""
    rig.begin()
    rig.traffic.send(5000)
    return "none"


def kill(rig, size):
    rig.begin()
    in_transaction = in_start_up = 0
    for done in range(size.kills):
        victim = rig.pick()
        partitions = rig.until(partial(rig.partitions_of, victim), "the victim to have partitions")
        rig.traffic.send(max(0, size.records * (done + 1) // size.kills - rig.traffic.count))
        if done:
            time.sleep(rig.random.uniform(0, 0.2))
        else:
            # Chance alone might never strike there in a short run.
            rig.freeze_when(victim, rig.has_open_transaction)
        rig.kill(victim)
        in_transaction += rig.stays(partial(rig.has_open_transaction, partitions))
        if rig.random.random() < 0.2:
            newcomer = rig.start()
            newcomer.await_event(rig.random.choice(["started", "assigned"]))
            rig.kill(newcomer)
            in_start_up += 1
        rig.start()
        rig.await_flow()
    assert in_transaction
    return f"{size.kills} kills in traffic, {in_transaction} in a transaction; {in_start_up} more in start-up"


def freeze(rig, size, protocol):
    rig.begin(protocol=protocol, **{"registry.timeout": 99})
    for _ in range(size.rounds):
        _freeze_before_writing(rig, rig.pick())
        victim = rig.pick()
        rig.freeze_when(victim, rig.has_open_transaction)
        rig.await_flow([gateway for gateway in rig.running if gateway is not victim])
        victim.process.send_signal(signal.SIGCONT)
        rig.await_flow()
    return f"{size.rounds} in a transaction; {size.rounds} before one, whose stale batch was refused"


def _freeze_before_writing(rig, victim):
    """No transaction is open to time out, so only the group can stop it from repeating its batch."""
    traffic, registry = rig.traffic, rig.registry
    rate, traffic.rate = traffic.rate, 0
    time.sleep(0.1)
    rig.catch_up()
    partitions = rig.until(lambda: rig.partitions_of(victim), "the victim to have partitions")
    traffic.new_schema()
    registry.gate.clear()
    asked = len(registry.requests)
    traffic.send(200, partitions)
    rig.until(lambda: len(registry.requests) > asked, "the victim to wait for the registry, batch in hand")
    victim.process.send_signal(signal.SIGSTOP)
    registry.gate.set()
    rig.catch_up()
    rig.until(lambda: not rig.has_open_transaction(partitions), "the other's commit to land")
    before, revoked = rig.ends(partitions), len(victim.events("revoked"))
    victim.process.send_signal(signal.SIGCONT)
    rig.until(lambda: len(victim.events("revoked")) > revoked, "the victim to give its batch up")
    assert rig.ends(partitions) == before
    traffic.rate = rate
    rig.await_flow()


def scale(rig, size, protocol, **properties):
    rig.begin(protocol=protocol, **properties)
    counts = [3, 2, 1, 2] + [4, 1, 2] * (size.rounds - 1)
    for count in counts:
        while len(rig.running) < count:
            rig.start()
        while len(rig.running) > count:
            rig.stop(rig.pick())
        rig.traffic.send(1000)
        rig.await_flow()
    return f"{len(counts)} changes among 1 to {max(counts)} processes, each with partitions and traffic"


def roll(rig, size, protocol):
    """Orderly restarts must leave nothing extra even for a `read_uncommitted` reader."""
    rig.begin(protocol=protocol)
    rig.traffic.rate *= 5
    for _ in range(size.rounds):
        for old in list(rig.running):
            rig.start().await_event("assigned")
            rig.stop(old)
            rig.await_flow()
    return f"{size.rounds} rolling restarts of both processes"


def doze(rig, size):
    """Among enough other contracts, the stream gives up its producer and its fetches whenever it is idle."""
    others = [Pipeline(rig.broker, rig.stream.folder) for _ in range(READING_AT_ONCE)]
    rig.begin(*(other.contract for other in others), "--keep-going")
    rate, ends = rig.traffic.rate, [lambda _: None, rig.kill, rig.stop] * max(1, size.rounds - 1)
    for end in ends:
        rig.traffic.rate = 0
        time.sleep(0.1)
        rig.catch_up()
        rig.until(lambda: all(g.metric("idle", topic=rig.stream.clean) for g in rig.running), "both to doze")
        end(rig.pick())
        rig.traffic.send(500)
        rig.catch_up()
        while len(rig.running) < 2:
            rig.start()
        rig.traffic.rate = rate
        rig.await_flow()
    return f"{len(ends)} dozes among {len(others)} other contracts, ended by records, kill -9 and SIGTERM"


def restart_broker(rig, size):
    # One that expires as the broker starts, before partitions have leaders, can hang (KAFKA-20734).
    rig.begin(**{"transaction.timeout.ms": 90_000})
    ways = [rig.broker.kill, rig.broker.stop] * size.rounds
    for end in ways[: size.restarts]:
        victim = rig.pick()
        rig.freeze_when(victim, rig.has_open_transaction)
        end()
        victim.process.send_signal(signal.SIGCONT)
        rig.broker.start()
        rig.await_resumption()
    return f"{size.restarts} by kill -9 and SIGTERM in turn, each in a transaction; records flowed again"


def fail_over(rig, size, protocol="classic"):
    """Records must flow while the broker is still away. The group's coordinator is the worst one to lose."""
    rig.begin(protocol=protocol)
    cluster, ways = rig.broker, (ENDS * size.rounds)[: size.failovers]
    for done, way in enumerate(ways):
        coordinator = cluster.nodes[rig.until(rig.group, "the group's coordinator").coordinator.id]
        node = coordinator if done < len(ENDS) else rig.random.choice(list(cluster.nodes.values()))
        victim = rig.pick()
        rig.freeze_when(victim, rig.has_open_transaction)
        with cluster.without(node, way):
            victim.process.send_signal(signal.SIGCONT)
            rig.look_afresh()
            rig.await_resumption()
        rig.await_resumption()
    names = ", ".join(way.name for way in ways)
    return f"one broker of three lost in a transaction, by {names}; records flowed without it each time"


def break_registry(rig, _):
    rig.begin(**{"registry.timeout": 2})
    faults = ("down", "slow", "401", "html", "503", "not-found")
    for fault in faults:
        with rig.registry.failing(fault):
            rig.traffic.new_schema()
            rig.await_pause("registry")
        rig.await_resumption()
    return f"{', '.join(faults)}: each met a new schema id; paused, live, resumed"


def forbid_dead_letters(rig, size):
    rig.begin()
    denial = acl(f"User:{rig.login['sasl.username']}", "write", "topic", rig.stream.dlq, permission="deny")
    for _ in range(size.rounds):
        rig.broker.add_acls([denial])
        reason = rig.await_pause("output")
        assert rig.stream.dlq in reason and "authorization failed" in reason, reason
        rig.broker.remove_acl(denial)
        rig.await_resumption()
    return f"{size.rounds} × Write denied; paused, live, resumed"


def terminate(rig, size):
    rig.begin()
    for _ in range(size.rounds):
        victim = rig.pick()
        rig.freeze_when(victim, rig.has_open_transaction)
        rig.stop(victim)
        rig.start()
        rig.await_flow()
    return f"{size.rounds} in a transaction; each exited 0"


def add_partitions(rig, size):
    rig.begin()
    for count in range(PARTITIONS + 1, PARTITIONS + 1 + size.rounds):
        rig.broker.grow(rig.stream.raw, count)
        rig.traffic.spread_over(count)
        assert rig.stream.clean in rig.await_pause("partitions")
        rig.broker.grow(rig.stream.clean, count)
        rig.broker.grow(rig.stream.changelog, count)
        rig.await_resumption()
    return f"from {PARTITIONS} to {count}; paused until the outputs had them too"


def lose_offsets(rig, _):
    rig.begin()
    for gateway in list(rig.running):
        rig.stop(gateway)
    rig.traffic.send(300, [0])
    rig.traffic.flush()
    position = rig.positions()[0]
    rig.unread[0] = gap = range(position, position + 200)
    for deletion in rig.broker.admin.delete_records([TopicPartition(rig.stream.raw, 0, gap.stop)]).values():
        deletion.result()
    for gateway in (rig.start(), rig.start()):
        assert gateway.wait() == 1, gateway.log
        assert f"200 offsets of partition 0 of {rig.stream.raw}, from {position}, were deleted" in gateway.log
    assert rig.positions()[0] == position
    rig.running.clear()
    rig.start("--skip-lost-offsets")
    rig.start("--skip-lost-offsets")
    rig.await_flow()
    assert sum(len(gateway.events("offsets_skipped")) for gateway in rig.running) == 1
    return "200 deleted unread; both exited 1 and said so, then skipped just those when told to"


def crash_at_least_once(rig, _):
    """The control: here the checker must find repeats."""

    def uncommitted(partitions):
        positions, sent, schemas = rig.positions(), rig.traffic.sent, rig.traffic.schemas
        return any(
            end > sum(verdict in FORWARDED for _, verdict in verdicts(sent[n][: positions[n]], schemas))
            for n, end in rig.ends(partitions).items()
        )

    rig.begin("--delivery", "at-least-once")
    victim = rig.pick()
    rig.freeze_when(victim, uncommitted)
    rig.kill(victim)
    return "1 kill after writing and before committing"


CONTROL = "at-least-once"
LONE_RESTART = "broker-restart"
FAILOVERS = {"failover-classic": fail_over, "failover-consumer": partial(fail_over, protocol="consumer")}
"""These need a `ReplicatedCluster`, and the others a `SecuredBroker`."""
ORDERLY = {f"rolling-{protocol}": partial(roll, protocol=protocol) for protocol in ("classic", "consumer")}
"""These may leave no record in an aborted transaction."""
FAULTS = {
    "kill": kill,
    "freeze-classic": partial(freeze, protocol="classic"),
    "freeze-consumer": partial(freeze, protocol="consumer"),
    "registry": break_registry,
    "scale-classic": partial(scale, protocol="classic"),
    "scale-consumer": partial(scale, protocol="consumer"),
    "scale-eager": partial(scale, protocol="classic", **{"partition.assignment.strategy": "range"}),
    **ORDERLY,
    "doze": doze,
    "dead-letter-topic": forbid_dead_letters,
    "sigterm": terminate,
    "partitions": add_partitions,
    "retention": lose_offsets,
    "undisturbed": undisturbed,
    CONTROL: crash_at_least_once,
    LONE_RESTART: restart_broker,
    **FAILOVERS,
}
