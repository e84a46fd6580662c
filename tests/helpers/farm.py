"""The services of docker-compose.yml, with its own commands and settings, as processes on loopback."""

import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import dask.config
import httpx
import psutil
import yaml

REPOSITORY = Path(__file__).parents[2]
STEREOROTO = str(Path(sys.executable).with_name("stereoroto"))
SERVICES = yaml.safe_load((REPOSITORY / "docker-compose.yml").read_text())["services"]
_PORTS = {"prefect": 4200, "scheduler": 8786, "s3": 8333, "postgres": 5432, "review": 4300}


def find_program(name):
    folders = [REPOSITORY / "build/programs/bin", *Path("/usr/lib/postgresql").glob("*/bin")]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))


def bare_environment():
    """Without the addresses and logins of any other server."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "DASK_", "AWS_"))}


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def until(condition, what, seconds=240, *, every=0.2):
    """The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every)
    return found


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    return []


def living(processes):
    """A zombie has ended, and only waits for an init that reaps."""
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            alive += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return alive


def kill(process):
    """With all that it started, as when a machine dies."""
    for member in family(process) if process.poll() is None else ():
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


def listeners(processes):
    """The addresses that they listen on."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {one.laddr for one in process.net_connections() if one.status == psutil.CONN_LISTEN}
    return found


def api_client(url, secrets):
    login = (secrets / "prefect-login").read_text().split(":")
    trust = ssl.create_default_context(cafile=secrets / "prefect-ca.pem")
    return httpx.Client(base_url=url, auth=tuple(login), timeout=120, trust_env=False, verify=trust)


@contextmanager
def trusting(cluster, folder):
    """Let this process's Dask clients into a local cluster. Yields the variables that let its children in too."""
    pem = Path(folder, "cluster.pem")
    pem.write_text(cluster.security.tls_client_key + cluster.security.tls_client_cert)
    with dask.config.set({"distributed.comm.tls.ca-file": str(pem), "distributed.comm.tls.client.cert": str(pem)}):
        yield _tls_environment(pem)


def _tls_environment(pem):
    return {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(pem), "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": str(pem)}


class Farm:
    """Without `postgres` among the services that are started, Prefect uses SQLite."""

    def __init__(self, folder, **environment):
        self.folder, self.secrets, self.processes = folder, folder / "secrets", {}
        self._extra, ports = environment, free_ports(len(_PORTS) + 7)
        self.ports, self._spare = dict(zip(_PORTS, ports, strict=False)), ports[len(_PORTS) :]
        self._database = None

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        assert self._launch("secrets").wait() == 0
        return self

    def __exit__(self, *_):
        if postgres := self.processes.get("postgres"):
            # Killed, it would leave its shared memory behind.
            postgres.send_signal(signal.SIGQUIT)
            postgres.wait()
            shutil.rmtree(self._database)
        for process in self.processes.values():
            kill(process)

    @property
    def url(self):
        return f"https://127.0.0.1:{self.ports['prefect']}"

    @property
    def scheduler(self):
        return self.environment()["DASK_SCHEDULER_ADDRESS"]

    def api(self):
        return api_client(f"{self.url}/api", self.secrets)

    def environment(self, service="flows"):
        given = {name: self._here(value) for name, value in SERVICES[service].get("environment", {}).items()}
        if not self._database:
            given.pop("PREFECT_SERVER_DATABASE_CONNECTION_URL", None)
        return bare_environment() | given | {"TZ": "UTC"} | self._extra

    def client_environment(self):
        """What docs/farm.md tells a user of the Python API to set."""
        login = {"PREFECT_API_AUTH_STRING": (self.secrets / "prefect-login").read_text()}
        login["PREFECT_API_SSL_CERT_FILE"] = str(self.secrets / "prefect-ca.pem")
        return self.environment() | login | _tls_environment(self.secrets / "dask.pem")

    def filesystem(self):
        import s3fs

        key, secret = re.findall(r"= (\w+)", (self.secrets / "s3-credentials").read_text())
        address = f"http://127.0.0.1:{self.ports['s3']}"
        return s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=address, use_listings_cache=False)

    def start(self, *names):
        """`worker 2` is a second replica of `worker`. Returns once they all answer."""
        for name in names:
            self.processes[name] = self._start_postgres() if name == "postgres" else self._launch(name)
            if name == "postgres":
                self._await(name, "ready to accept connections")
        ready = {"prefect": "Prefect UI", "scheduler": "Scheduler at", "worker": "Registered to", "flows": "Ready"}
        ready["review"] = "Open http"
        for name in names:
            if words := ready.get(name.split()[0]):
                self._await(name, words)
        if "s3" in names:
            until(self._s3_takes_writes, "S3")

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _await(self, name, words):
        until(lambda: words in self.log(name) or self.processes[name].poll() is not None, name)
        assert self.processes[name].poll() is None, self.log(name)

    def _s3_takes_writes(self):
        assert self.processes["s3"].poll() is None, self.log("s3")
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports["s3"])):
            self.filesystem().pipe("films/ready", b"ready")
            return True
        return False

    def _here(self, text):
        for name, port in _PORTS.items():
            text = text.replace(f"{name}:{port}", f"127.0.0.1:{self.ports[name]}")
            text = re.sub(rf"port={port}$", f"port={self.ports[name]}", text)
        text = text.replace("${STORE:-}", self._extra.get("STORE", ""))
        text = re.sub(r"(^|=)/(secrets|state|data)\b", lambda found: f"{found[1]}{self.folder}/{found[2]}", text)
        return text.replace("0.0.0.0", "127.0.0.1")

    def _launch(self, name):
        service = name.split()[0]
        command = [self._here(word) for word in SERVICES[service]["command"]]
        if service == "s3":
            (self.folder / "data").mkdir(exist_ok=True)
            inner = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
            command += [f"-{flag}={port}" for flag, port in zip([*inner, "s3.port.grpc"], self._spare, strict=True)]
        return self._spawn(name, [find_program("weed") if service == "s3" else STEREOROTO, *command])

    def _spawn(self, name, command, **options):
        with (self.folder / f"{name}.log").open("w") as log:
            options = {"env": self.environment(name.split()[0]), "cwd": self.folder} | options
            return subprocess.Popen(command, stdout=log, stderr=log, **options)

    def _start_postgres(self):
        """What the image's entry point does. PostgreSQL refuses to run as root."""
        settings, self._database = self.environment("postgres"), Path(tempfile.mkdtemp())
        name, password = settings["POSTGRES_USER"], self._database / "password"
        shutil.copyfile(settings["POSTGRES_PASSWORD_FILE"], password)
        options = {"cwd": self._database, "user": "postgres" if os.geteuid() == 0 else None}
        if options["user"]:
            shutil.chown(self._database, "postgres")
            shutil.chown(password, "postgres")
        postgres = [find_program("postgres"), "-D", "data"]
        initdb = [find_program("initdb"), "data", "-U", name, "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run([*initdb, "--encoding=UTF8", "--no-locale"], check=True, capture_output=True, **options)
        create = f"CREATE DATABASE {name}".encode()
        subprocess.run(
            [postgres[0], "--single", *postgres[1:], "postgres"],
            input=create,
            check=True,
            capture_output=True,
            **options,
        )
        where = ["-h", "127.0.0.1", "-p", str(self.ports["postgres"]), "-k", ""]
        return self._spawn("postgres", [*postgres, *where], **options)
