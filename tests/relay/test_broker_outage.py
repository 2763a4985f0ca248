from tests.support.pipeline import orders


def test_a_broker_restart_pauses_the_stream_alive_and_repeats_nothing(new_broker, new_pipeline):
    """Between transactions, where the producer does not notice. The fault suite restarts inside one."""
    broker = new_broker()
    pipeline = new_pipeline(broker)
    pipeline.create()
    before, after = orders(range(20_000)), orders(range(20_000, 40_000))
    pipeline.send(before)
    gateway = pipeline.start("-X", "session.timeout.ms=4000", "-X", "transaction.timeout.ms=4000")
    assert pipeline.forwarded(len(before)) == before
    pipeline.await_committed({0: len(before)})
    broker.kill()
    gateway.await_metric("paused", 1, cause="broker")
    assert gateway.get("/healthz")[0] == 200
    broker.start()
    pipeline.send(after)
    assert pipeline.forwarded(len(before + after)) == before + after
    gateway.await_metric("paused", 0)
