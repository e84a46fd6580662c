# The deployments, for a studio that has a Prefect server and a work pool of its own. Otherwise `stereoroto serve` or
# `stereoroto serve flows` adds the same two.
#
#   POOL=my-pool prefect deploy --prefect-file deploy/prefect.yaml --all
#
# The pool's workers need stereoroto installed, DASK_SCHEDULER_ADDRESS, and Dask's certificate (docs/farm.md).
name: stereoroto
pull: []

deployments:
  - name: film
    entrypoint: stereoroto.flows.deployments.submitted_flow
    work_pool: {name: "{{ $POOL }}"}

  - name: nightly
    entrypoint: stereoroto.flows.deployments.reruns_flow
    work_pool: {name: "{{ $POOL }}"}
    schedules:
      - {cron: "0 19,22,1,4 * * *", timezone: UTC}
