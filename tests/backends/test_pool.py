import threading

from tests import fake_server
from tests.processes import wait_for


def test_servers_share_the_work_by_load(serve, run, tmp_path):
    fake_server.problems(tmp_path / "next.jsonl", 60)
    quick, slow = serve(), serve(pause=0.05)
    assert run(quick, "--base-url", slow.url, "--concurrency", 4).row["samples"] == 60
    assert 2 <= len(slow.requests) < len(quick.requests)


def test_a_dead_servers_work_moves_and_it_is_tried_again(serve, run, tmp_path):
    fake_server.problems(tmp_path / "next.jsonl", 100)
    steady, mortal, revived = serve(pause=0.01), serve(pause=0.01), []

    def die_and_return():
        wait_for(lambda: len(mortal.requests) >= 3)
        mortal.stop()
        before = len(steady.requests)
        wait_for(lambda: len(steady.requests) >= before + 8)
        revived.append(serve(port=mortal.port))

    thread = threading.Thread(target=die_and_return)
    thread.start()
    result = run(steady, "--base-url", mortal.url, "--concurrency", 4, "--retries", 1)
    thread.join()
    assert (result.status, result.row["samples"], result.row["accuracy"]) == (0, 100, 0.7)
    assert revived[0].requests


def test_one_live_server_is_enough_and_none_is_an_error(serve, run):
    dead = serve()
    dead.stop()
    assert "cannot reach" in run(dead).error
    assert run(dead, "--base-url", serve().url).status == 0


def test_a_server_that_only_fails_takes_no_samples_with_it(serve, run):
    assert (
        run(serve(fault=lambda body: "500"), "--base-url", serve().url, "--retries", 5).status == 0
    )


def test_a_run_stops_when_every_request_fails(serve, run, tmp_path):
    fake_server.problems(tmp_path / "next.jsonl", 500)
    server = serve(fault=lambda body: "500")
    result = run(server, "--retries", 0, "--concurrency", 2)
    assert (result.status, result.row["missing"], result.row["accuracy"]) == (1, 500, None)
    assert len(server.requests) < 30


def test_servers_with_different_checkpoints_are_refused(serve, run):
    first, second = (serve(listing={"root": f"/checkpoints/run/{step}"}) for step in (100, 200))
    assert "another checkpoint" in run(first, "--base-url", second.url).error
    assert run(first, "--base-url", second.url, "--same-weights").status == 0
