from texbench.workers import Workers


def test_steps_within_steps_do_not_wait_for_the_threads_that_they_hold():
    workers = Workers(2)
    assert workers.split(lambda count: workers.split(str, range(count)), [2, 3]) == [["0", "1"], ["0", "1", "2"]]
