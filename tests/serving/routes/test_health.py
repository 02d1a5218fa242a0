from antrail.consumers import threads
from antrail.eventlog.logs.protocol import LogUnavailable
from tests.sites import eventually


def test_readiness_follows_the_log(server, monkeypatch):
    def unreachable(*_):
        raise LogUnavailable("The log is away.")

    eventually(lambda: server.get("/readyz").status_code == 200)
    with monkeypatch.context() as patch:
        patch.setattr(server.service.log, "inspect", unreachable)
        eventually(lambda: server.get("/readyz").json() == {"error": "The log is away."})
        assert server.get("/healthz").status_code == 200
        assert "antrail_ready 0.0" in server.get("/metrics").text
    eventually(lambda: server.get("/readyz").status_code == 200)


def test_a_stuck_worker_is_not_alive_and_can_still_be_scraped(server, monkeypatch):
    server.learn({"user": "ann", "item": "tea"})
    monkeypatch.setattr(threads, "_STUCK_AFTER", 1.5)
    with server.service.engine.frozen():
        server.service.submit(server.service.decoder.decode_objects([{"user": 1, "item": 1}]).batch)
        eventually(lambda: server.get("/healthz").status_code == 503)
        assert server.get("/metrics").status_code == 200
    eventually(lambda: server.get("/healthz").status_code == 200)


def test_metrics_name_routes_and_never_users(server):
    server.learn({"user": "secret-user", "item": "secret-item"})
    server.get("/v1/users/secret-user/recommendations")
    server.get("/secret-path")
    text = server.get("/metrics").text
    assert '_count{method="GET",route="/v1/users/{id}/recommendations",status="200"} 1.0' in text
    assert 'antrail_events_total{outcome="applied",type="like"} 1.0' in text
    assert "secret" not in text
