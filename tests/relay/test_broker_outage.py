from tests.support.pipeline import orders


def test_a_broker_restart_pauses_the_stream_alive_and_repeats_nothing(new_broker, new_pipeline):
    broker = new_broker()
    pipeline = new_pipeline(broker)
    pipeline.create()
    sent = orders(range(100_000))
    pipeline.send(sent)
    gateway = pipeline.start("-X", "session.timeout.ms=4000", "-X", "transaction.timeout.ms=4000")
    gateway.until(lambda: gateway.metric("records_total"))
    broker.kill()
    gateway.await_metric("paused", 1, cause="broker")
    assert gateway.get("/healthz")[0] == 200
    broker.start()
    pipeline.await_committed({0: len(sent)})
    assert pipeline.forwarded(len(sent)) == sent
    gateway.await_metric("paused", 0)
