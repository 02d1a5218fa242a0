from tests.faults.chaos import Plan, run
from tests.sites import Site


def test_kills_and_a_broker_restart_lose_and_repeat_nothing(tmp_path, own_broker, prefix):
    plan = Plan(20_000, kills=2, broker_restarts=1, pauses=0, torn_checkpoints=0, workers=1)
    with Site(tmp_path, own_broker.address, {"kafka.prefix": prefix}) as site:
        assert run(site, plan, own_broker)["events"] == 20_000


def test_kills_lose_and_repeat_nothing_in_the_embedded_log(embedded):
    plan = Plan(10_000, kills=2, broker_restarts=0, pauses=0, torn_checkpoints=1, workers=1)
    assert run(embedded, plan)["events"] == 10_000
