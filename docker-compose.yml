# A farm on one Docker host. docs/farm.md tells how to use it, and how to add other machines.
#
#   FOOTAGE=/mnt/films docker compose up --detach --build --scale worker=8
#
# Only Prefect's UI and the review page are published, on loopback. The first start makes the secrets, in a volume.
name: stereoroto

x-stereoroto: &stereoroto
  image: stereoroto:local
  pull_policy: never
  init: true
  restart: unless-stopped
  environment: &environment
    STEREOROTO_SECRETS: /secrets
    STEREOROTO_HOME: /state
    PREFECT_API_URL: https://prefect:4200/api
    DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
    FSSPEC_S3_ENDPOINT_URL: http://s3:8333
    AWS_SHARED_CREDENTIALS_FILE: /secrets/s3-credentials
    AWS_EC2_METADATA_DISABLED: "true"
    TZ: ${TZ:-UTC}
  volumes:
    - secrets:/secrets:ro
    - cache:/home/stereoroto/.cache
    - ${FOOTAGE:-./tests/clips}:/footage:ro
    - ${EXPORTS:-exports}:/exports
  depends_on: &after-secrets
    secrets: {condition: service_completed_successfully}

services:
  secrets:
    <<: *stereoroto
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [serve, secrets]
    restart: "no"
    volumes: [secrets:/secrets]
    depends_on: {}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD_FILE: /secrets/postgres-password
    volumes: [secrets:/secrets:ro, postgres:/var/lib/postgresql/data]
    depends_on: *after-secrets
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s
      retries: 24

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Its master, volume and filer ports have no login, so they stay on the container's own loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
      - -s3.config=/secrets/s3-identities.json
    volumes: [secrets:/secrets:ro, s3:/data]
    depends_on: *after-secrets

  prefect:
    <<: *stereoroto
    command: [serve, prefect, --host=0.0.0.0, --port=4200, --tls]
    environment:
      <<: *environment
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect@postgres:5432/prefect
      PGPASSFILE: /secrets/pgpass
    volumes: [secrets:/secrets:ro]
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('https://127.0.0.1:4200/api/health', verify=False, trust_env=False).raise_for_status()"]
      interval: 10s
      start_period: 2m

  scheduler:
    <<: *stereoroto
    command: [serve, scheduler, --host=0.0.0.0, --port=8786]

  worker:
    <<: *stereoroto
    command: [serve, worker, --workers=1]
    deploy: {replicas: 2}

  gpu-worker:
    <<: *stereoroto
    profiles: [gpu]
    command: [serve, worker, --workers=1]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  flows:
    <<: *stereoroto
    command: [serve, flows]
    depends_on:
      prefect: {condition: service_healthy}
      scheduler: {condition: service_started}
      s3: {condition: service_started}

  # STORE=s3://films/feature docker compose up review
  review:
    <<: *stereoroto
    profiles: [review]
    restart: "no"
    command: [review, "${STORE:-}", --serve, --host=0.0.0.0, --port=4300, "--scheduler=tls://scheduler:8786"]
    ports: ["127.0.0.1:4300:4300"]

volumes:
  exports:
  secrets:
  cache:
  postgres:
  s3:
