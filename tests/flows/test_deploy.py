"""The recipes for SLURM and Kubernetes, and what a farm's parts need on machines of their own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
import yaml
from cryptography import x509

from stereoroto.flows import credentials, server
from stereoroto.flows.commands import serve
from tests.helpers.farm import REPOSITORY, STEREOROTO, bare_environment, free_ports, kill
from tests.helpers.stores import make_store

_SLURM = """ClusterName=test
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=localhost CPUs=2 RealMemory=16000
PartitionName=render Nodes=ALL
"""
_NODE = """
hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
until sinfo 2>/dev/null | grep -q idle; do sleep 0.2; done
"$0" "$1" --queue render --interface lo --jobs 1 --cores 2 >recipe.log 2>&1 &
"$0" -c "$2"
"""
_CLIENT = """
from stereoroto.flows.credentials import adopt_secrets
adopt_secrets()
import json, os, sys
from distributed import Client
with Client("tls://127.0.0.1:8786", timeout=120) as client:
    client.wait_for_workers(2, timeout=120)
    closers = client.run(lambda: sys.modules["tornado.iostream"].SSLIOStream.close.__module__, nanny=True)
    assert set(closers.values()) == {"stereoroto.tasks.tls"}
    print(json.dumps(list(client.run(lambda: (dict(os.environ), "stereoroto.tasks.steps" in sys.modules)).values())))
"""


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("STEREOROTO_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("STEREOROTO_SECRETS", raising=False)
    return credentials.make_secrets()


def test_slurm_runs_workers_that_join_over_tls_with_their_environment(tmp_path, secrets, program):
    """The node has a network and processes of its own, so nothing else can reach it, and it all ends together."""
    program("slurmctld"), program("slurmd"), program("sbatch"), program("ip")
    (tmp_path / "slurm.conf").write_text(_SLURM.format(folder=tmp_path))
    apart = [program("unshare"), "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command = [*apart, "sh", "-c", _NODE, sys.executable, REPOSITORY / "deploy/slurm.py", _CLIENT]
    environment = bare_environment() | {"SLURM_CONF": str(tmp_path / "slurm.conf")}
    ended = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, [ended.stderr, *(log.read_text() for log in tmp_path.glob("*.[lo][ou][gt]"))]
    workers = json.loads(ended.stdout)
    assert len(workers) == 2
    for variables, is_preloaded in workers:
        assert is_preloaded and variables["SLURM_JOB_PARTITION"] == "render"
        assert (variables["NUMBA_NUM_THREADS"], variables["MALLOC_TRIM_THRESHOLD_"]) == ("1", str(2**28))


def test_kubernetes_leaves_the_share_alone_and_its_operator_is_answered(secrets):
    text = (REPOSITORY / "deploy/kubernetes.yaml").read_text()
    cluster = yaml.safe_load(text)["spec"]
    assert all("fsGroup" not in cluster[part]["spec"]["securityContext"] for part in ("scheduler", "worker"))
    (container,) = cluster["scheduler"]["spec"]["containers"]
    (offered,) = (port for port in cluster["scheduler"]["service"]["ports"] if port["name"] == "http-dashboard")
    (inner,) = (port["containerPort"] for port in container["ports"] if port["name"] == offered["targetPort"])
    comm, http = free_ports(2)
    line = " ".join(container["args"]).replace("0.0.0.0", "127.0.0.1").replace("8786", str(comm))
    command = [STEREOROTO, *line.replace(f"={inner}", f"={http}").split()]
    scheduler = subprocess.Popen(command, env=bare_environment(), stderr=subprocess.PIPE, text=True)
    try:
        assert any("Scheduler at" in said for said in scheduler.stderr)
        answer = httpx.post(f"http://127.0.0.1:{http}/api/v1/retire_workers", json={"n": 1}, trust_env=False)
    finally:
        kill(scheduler)
    assert answer.status_code == 404, "on which the operator removes workers by itself"


def test_the_image_is_built_where_there_is_a_compiler():
    stages = (REPOSITORY / "deploy/Dockerfile").read_text().split("\nFROM ")[1:]
    assert [("slim" in stage.splitlines()[0], "pip install" in stage) for stage in stages] == [
        (False, True),
        (True, False),
    ]


@pytest.mark.parametrize(
    ("host", "has_tls"), [("127.0.0.1", False), ("localhost", False), ("0.0.0.0", True), ("head", True)]
)
def test_prefect_has_tls_beyond_loopback(secrets, monkeypatch, host, has_tls):
    @contextmanager
    def stand_in(login, *, certificate, **_):
        yield server.Server(f"https://{host}:4200", certificate)

    monkeypatch.setattr(server, "prefect_server", stand_in)
    monkeypatch.setenv("PREFECT_API_URL", "https://prefect:4200/api")
    credentials.home().mkdir(exist_ok=True)
    with serve._prefect_server(host, 4200, tls=False) as started:
        certificate = started.process
        assert bool(certificate) == has_tls
        monkeypatch.delenv("PREFECT_API_URL")
        serve.find_server()
        assert os.environ["PREFECT_API_URL"].startswith("https") == has_tls
    if has_tls:
        issued = x509.load_pem_x509_certificate(certificate.read_bytes())
        issued.verify_directly_issued_by(x509.load_pem_x509_certificate((secrets / "prefect-ca.pem").read_bytes()))
        names = issued.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert {host, "prefect", "127.0.0.1"} <= {str(name.value) for name in names}
        assert "PRIVATE" not in (secrets / "prefect-ca.pem").read_text() and not certificate.stat().st_mode & 0o077


def test_the_secrets_of_the_last_release_gain_an_authority_and_keep_the_rest(secrets):
    for path in secrets.glob("prefect-ca*"):
        path.unlink()
    before = {path: path.read_text() for path in secrets.iterdir()}
    assert (credentials.make_secrets() / "prefect-ca.pem").exists()
    assert {path: path.read_text() for path in before} == before


_ON_A_WORKER = """
import os, pickle
from prefect.context import SettingsContext, serialize_context
from stereoroto.flows.reaching import _NoProxy, settings_for_workers
with settings_for_workers():
    carried = pickle.dumps(serialize_context()["settings_context"])
os.environ.update(PREFECT_API_SSL_CERT_FILE="/worker/prefect-ca.pem", no_proxy="")
api = SettingsContext(**pickle.loads(carried)).settings.api
_NoProxy(api.url).setup(None)
print(api.ssl_cert_file, os.environ["no_proxy"])
"""


def test_a_worker_uses_its_own_copy_of_the_authority_and_no_proxy():
    given = {"PREFECT_API_URL": "https://head:4200/api", "PREFECT_API_SSL_CERT_FILE": "/head/prefect-ca.pem"}
    said = subprocess.check_output([sys.executable, "-c", _ON_A_WORKER], env=bare_environment() | given, text=True)
    assert said.split() == ["/worker/prefect-ca.pem", "127.0.0.1,localhost,head"]


def test_a_user_who_can_write_neither_at_home_nor_in_the_install_can_work(tmp_path):
    store = make_store(tmp_path, shots=(("a", 1),)).store.location
    (tmp_path / "file").touch()
    environment = {
        name: value for name, value in bare_environment().items() if not name.startswith(("XDG", "NUMBA", "HF_HOME"))
    }
    # Root may write anywhere, so the home lies under a file, and numba is not offered the install.
    environment |= {"HOME": str(tmp_path / "file/home"), "TMPDIR": str(tmp_path)}
    environment["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator,UserWideCacheLocator"
    for arguments in (["status", store], ["export", store, "--format=exr", "-o", tmp_path / "out"]):
        ended = subprocess.run([STEREOROTO, *arguments], env=environment, capture_output=True, text=True)
        assert (ended.returncode, "Warning" in ended.stderr) == (0, False), ended.stderr
