"""A farm on which only some workers have a GPU."""

import time

from distributed import Client, LocalCluster, Security, get_worker
from prefect import flow
from prefect_dask import DaskTaskRunner

from stereoroto.flows.cluster import NO_DASHBOARD
from stereoroto.flows.dispatch import dispatch, is_mixed
from stereoroto.flows.placement import Placement
from stereoroto.flows.plans import Call, Unsent
from stereoroto.tasks.deferred import task
from stereoroto.tasks.preload import HAS_GPU


def test_each_kind_of_task_has_its_own_kind_of_worker_while_one_is_free():
    (placement := Placement()).update({"gpu": 1, "one": 1, "two": 1}, {"gpu"})
    assert [placement.place(key, wants_gpu=True) for key in "ab"] == ["gpu", "one"]
    placement.release("a")
    assert [placement.place(key, wants_gpu=False) for key in "cd"] == ["two", "gpu"]
    placement.update({"one": 1, "two": 1}, set())
    assert placement.place("e", wants_gpu=True) is None


def test_workers_tell_the_scheduler_whether_they_have_a_gpu(scheduler):
    with Client(scheduler, set_as_default=False) as client:
        assert [type(one[HAS_GPU]) for one in client.scheduler_info()["workers"].values()] == [bool, bool]


def test_the_networks_go_to_the_gpu_but_do_not_wait_for_it(scheduler):
    ran = []
    where = task(name="where")(lambda: (time.sleep(0.5), get_worker().name)[1])

    def plan():
        assert is_mixed()
        for wishes in ([True], [False], [True], [True, True]):
            yield [Call(where, "where", (), on_result=ran.append, wants_gpu=wish) for wish in wishes]

    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": NO_DASHBOARD}}
    options = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "worker_dashboard_address": NO_DASHBOARD}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, security=Security(require_encryption=False), **quiet, **options
    ) as cluster:
        next(one for one in cluster.scheduler.workers.values() if one.name == 1).extra[HAS_GPU] = True
        work, runner = (
            Unsent(lambda: dispatch([plan()])),
            DaskTaskRunner(address=cluster.scheduler_address, client_kwargs={"security": cluster.security}),
        )
        flow(lambda: work.run(), name="placed", task_runner=runner)()
    assert ran[:3] == [1, 0, 1] and sorted(ran[3:]) == [0, 1]
