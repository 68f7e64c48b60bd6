"""The compose file and the Dockerfile, carried out by plain processes with no container engine.

Commands, environments, health checks and their order come from the files themselves. Only places
change: paths move into one folder, and hosts and ports become free ports on loopback.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import tomllib
import venv
from graphlib import TopologicalSorter
from importlib.metadata import distribution
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from tests.support.servers import find_program, free_port
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
IMAGE_PATHS = ("/var/lib/", "/var/cache/", "/opt/layersweep", "/wheels", "/docker-entrypoint")


def read_compose(*overrides):
    """As `docker-compose config` resolves it. Debian 12 has Compose 1, which must do too."""
    files = [word for name in overrides for word in ("-f", ROOT / name)]
    # Compose 1 knows no project name in the file.
    content = re.sub(r"(?m)^name: .*", "", (ROOT / "docker-compose.yml").read_text())
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as copy:
        copy.write(content)
        copy.flush()
        command = [find_program("docker-compose"), "--project-directory", ROOT, "-f", copy.name]
        resolved = subprocess.check_output(
            [*command, *files, "config"], env={"PATH": os.environ["PATH"]}
        )
    compose = yaml.safe_load(resolved)
    for service in compose["services"].values():
        for key, parts in ("ports", ["host_ip"]), ("volumes", ["source", "target"]):
            service[key] = [
                dict(zip(parts, each.split(":"), strict=False)) if isinstance(each, str) else each
                for each in service.get(key, [])
            ]
    return compose


def read_dockerfile():
    """Each instruction as (keyword, the rest)."""
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [tuple(line.split(maxsplit=1)) for line in lines if line and not line.startswith("#")]


class Stack:
    def __init__(self):
        self.services = read_compose()["services"]
        self.folder = Path(tempfile.mkdtemp(prefix="layersweep-stack-"))
        self.folder.chmod(0o755)  # PostgreSQL may run as another user.
        self.ports = {port: str(free_port()) for port in ("5432", "6379", "8000")}
        programs = [Path(find_program(name)).parent for name in ("initdb", "redis-server")]
        path = os.pathsep.join(map(str, [self.folder / "venv/bin", *programs, os.defpath]))
        self.image_environment = {"PATH": path, "HOME": str(self.folder), "LANG": "C.UTF-8"}
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()
        shutil.rmtree(self.folder)

    def place(self, text):
        """What a path, host or port inside the containers is here."""
        text = re.sub(r"\b(5432|6379|8000)\b", lambda port: self.ports[port[0]], text)
        text = re.sub(r"\b(postgres|redis)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub("|".join(IMAGE_PATHS), lambda path: f"{self.folder}{path[0]}", text)

    def build(self):
        """Follow the Dockerfile, but for its account. Dependencies are linked, not downloaded."""
        source = self.folder / "source"
        source.mkdir()
        venv.create(self.folder / "venv", symlinks=True)
        _link_dependencies(
            Path(sysconfig.get_path("purelib", "venv", {"base": self.folder / "venv"}))
        )
        offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_COMPILE": "0"}
        for keyword, rest in read_dockerfile():
            if keyword == "COPY":
                *names, destination = self.place(rest).split()
                for name in names:
                    _copy(ROOT / name, source / destination)
            elif keyword == "ENV":
                self.image_environment.update([self.place(rest).split("=", 1)])
            elif keyword == "RUN" and "pip" in rest:
                command = self.place(re.sub(r"^--mount=\S+", "", rest))
                self._run(["sh", "-c", command], self.image_environment | offline, cwd=source)
        shutil.rmtree(source)

    def up(self, **scale):
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        for name in TopologicalSorter(needs).static_order():
            for volume in self.services[name].get("volumes", []):
                self._mount(volume)
            if "healthcheck" not in self.services[name]:
                self.run(name, self.services[name]["command"])
                continue
            if name == "postgres":
                self._enter_postgres()
            for _ in range(scale.get(name, 1)):
                self.processes.append(self._start(name, self.services[name]["command"]))
                wait_until(lambda name=name: self._is_healthy(name), 120, f"a healthy {name}")

    def down(self):
        """As Docker stops containers. Returns their exit statuses."""
        statuses = []
        while self.processes:
            process = self.processes.pop()
            process.terminate()
            statuses.append(process.wait())
        return statuses

    def run(self, name, command):
        """As `docker compose exec`. Returns the standard output."""
        return self._run(list(map(self.place, command)), self._environment(name), **_account(name))

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def secret(self, name):
        return Path(self.place(f"/var/lib/secrets/{name}")).read_text().strip()

    def _run(self, command, environment, **options):
        options.setdefault("cwd", self.folder)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _start(self, name, command):
        with (self.folder / "log").open("a") as log:
            words, environment = list(map(self.place, command)), self._environment(name)
            return subprocess.Popen(
                words, env=environment, cwd=self.folder, stdout=log, stderr=log, **_account(name)
            )

    def _environment(self, name):
        own = self.services[name].get("environment", {})
        folder = self.place("/var/lib/postgresql/data")  # It holds the server's socket too.
        data = {"PGDATA": folder, "PGHOST": folder} if name == "postgres" else {}
        return self.image_environment | data | {key: self.place(text) for key, text in own.items()}

    def _mount(self, volume):
        target = Path(self.place(volume["target"]))
        if not Path(volume["source"]).is_absolute():
            target.mkdir(parents=True, exist_ok=True)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(self.place(Path(volume["source"]).read_text()))

    def _is_healthy(self, name):
        assert all(process.poll() is None for process in self.processes), self.log
        kind, *command = self.services[name]["healthcheck"]["test"]
        if kind == "CMD-SHELL":
            command = ["sh", "-c", command[0].replace("$$", "$")]
        try:
            self.run(name, command)
        except AssertionError:
            return False
        return True

    def _enter_postgres(self):
        """What the official image's entry point does with an empty volume."""
        volume = Path(self.place("/var/lib/postgresql"))
        if any(volume.iterdir()):
            return
        if account := _account("postgres"):
            shutil.chown(volume, account["user"])
        script = """
            initdb -N -U postgres --auth-host=scram-sha-256 --pwfile="$POSTGRES_PASSWORD_FILE"
            echo "unix_socket_directories = '$PGDATA'" >> "$PGDATA/postgresql.conf"
            pg_ctl start --wait --log "$PGDATA/first.log" -o "-c listen_addresses=''"
            trap 'pg_ctl stop' EXIT
            for file in /docker-entrypoint-initdb.d/*.sql; do
                psql -v ON_ERROR_STOP=1 -U postgres -f "$file"
            done
        """
        self.run("postgres", ["sh", "-ec", script])


def _account(name):
    """PostgreSQL refuses to run as root."""
    return (
        {"user": "nobody", "extra_groups": []} if name == "postgres" and os.geteuid() == 0 else {}
    )


def _copy(source, destination):
    if source.is_dir():
        shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        destination.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, destination)


def _link_dependencies(site_packages):
    """Only what the image would hold, so that a dependency which is not declared is missed."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    in_image = re.search(r"\.whl\)\[(.*?)\]", (ROOT / "Dockerfile").read_text())[1].split(",")
    wanted = [*project["dependencies"], "pip", "hatchling"]
    wanted += [requirement for extra in in_image for requirement in extras[extra]]
    pending, seen = list(map(Requirement, wanted)), set()
    while pending:
        requirement = pending.pop()
        if (key := (requirement.name, *sorted(requirement.extras))) in seen:
            continue
        seen.add(key)
        installed = distribution(requirement.name)
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (site_packages / top).exists():
                (site_packages / top).symlink_to(installed.locate_file(top))
        for further in map(Requirement, installed.requires or []):
            contexts = [{"extra": extra} for extra in ("", *requirement.extras)]
            if not further.marker or any(map(further.marker.evaluate, contexts)):
                pending.append(further)
