from tests.support.pipeline import order

# Python runs it at start. The loop then hangs for as long as the file is there.
HANG = """
import os, time
from gateway.relay import batch_validator, service

verdicts, service.STUCK_SECONDS = batch_validator.BatchValidator.verdicts, 2

def hang(*arguments):
    while os.path.exists({file!r}):
        time.sleep(0.05)
    return verdicts(*arguments)

batch_validator.BatchValidator.verdicts = hang
"""


def test_healthz_fails_while_a_loop_hangs_and_names_the_stream(pipeline, tmp_path):
    (hung := tmp_path / "hung").touch()
    (tmp_path / "sitecustomize.py").write_text(HANG.format(file=str(hung)))
    pipeline.create()
    gateway = pipeline.start(env={"PYTHONPATH": str(tmp_path)}).ready()
    pipeline.send([order(1)])
    gateway.until(lambda: f"{pipeline.clean}: its loop has not turned" in gateway.get("/healthz")[1])
    assert gateway.get("/healthz")[0] == 503
    hung.unlink()
    assert pipeline.forwarded(1) == [order(1)]
    gateway.until(lambda: gateway.get("/healthz")[0] == 200)
