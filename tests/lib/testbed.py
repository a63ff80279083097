"""Real hosts in the current folder, for scripts/chaos and the benchmarks to run and to harm.

Each host is a `weir manager` that is a child of this process, so no signal can reach another's.
"""
import json
import os
import shutil
import signal
import ssl
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD", ROOT / "build")).resolve()
WEIR = os.environ.get("WEIR", str(BUILD / "weir"))
PATIENCE = 120
ISOLATED = "WEIR_ISOLATED"


class Failure(Exception):
    """The cluster has broken a promise."""


def shell(command: str) -> None:
    subprocess.run(["sh", "-ec", command], check=True)


def weir(*arguments: str) -> str:
    done = subprocess.run([WEIR, *arguments], stdin=subprocess.DEVNULL, text=True,
                          capture_output=True, timeout=2 * PATIENCE)
    if done.returncode:
        raise Failure(f"weir {' '.join(arguments)} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def status() -> Any:
    return json.loads(weir("status", "--json"))


def wait_until(what: str, condition: Callable[[], object], pause: float = 0.1) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(pause)


def send(pid: int, blow: signal.Signals) -> None:
    try:
        os.kill(pid, blow)
    except ProcessLookupError:
        pass


def isolate() -> bool:
    """Runs this program again in namespaces that have no way out, and that end with it.

    Returns whether it is in them, which it is not if this user cannot make any.
    """
    if os.environ.get(ISOLATED):
        return True
    for way in ("", "--map-root-user"):
        unshare = f"unshare {way} --net --pid --mount-proc --kill-child sh -c".split()
        probe = "ip link add probe type bridge && nft list ruleset && mount -t tmpfs none /run"
        if shutil.which("unshare") and not subprocess.run([*unshare, probe],
                                                          capture_output=True).returncode:
            os.environ[ISOLATED] = "1"
            # The shell stays, to reap orphans.
            os.execvp("unshare", [*unshare, '"$@"; exit $?', "sh", sys.executable, *sys.argv])
    return False


class Host:
    def __init__(self, name: str, address: str, port: int, apart: bool):
        self.name, self.address, self.port = name, address, port
        self.inside = ["ip", "netns", "exec", name] if apart else []
        self.keeper: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with open(f"host-{self.name}.log", "ab") as log:
            self.keeper = subprocess.Popen([*self.inside, WEIR, "manager", "--host", self.name],
                                           stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                           start_new_session=True)

    def processes(self) -> dict[int, str]:
        """Its live processes: the keeper, and each worker, store, manager or etcd."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                state, _, group = (folder / "stat").read_text().rpartition(")")[2].split()[:3]
                # One that is dying holds its ports until its last thread has gone.
                if (self.keeper and int(group) == self.keeper.pid and
                        (state != "Z" or len(os.listdir(folder / "task")) > 1)):
                    words = (folder / "cmdline").read_text().split("\0") + ["", ""]
                    found[int(folder.name)] = (words[2] if words[1] == "internal" else
                                               "keeper" if words[1] == "manager" else "etcd")
            except OSError:
                continue
        return found

    def signal(self, blow: signal.Signals) -> None:
        if self.keeper:
            send(-self.keeper.pid, blow)

    def reap(self) -> None:
        wait_until(f"host {self.name} to end", lambda: not self.processes(), 0.01)
        if self.keeper:
            self.keeper.wait()
        self.keeper = None

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.reap()

    def check(self) -> None:
        if self.keeper and self.keeper.poll() is not None:
            raise Failure(f"host {self.name} has ended by itself, with {self.keeper.returncode}")

    @contextmanager
    def dropping(self, match: str) -> Iterator[None]:
        """Drops the packets that reach its namespace and that match an expression of nftables."""
        assert self.inside
        subprocess.run([*self.inside, "nft", "table ip cut { chain in { type filter hook input"
                        f" priority 0; {match} drop; }}; }}"], check=True)
        yield
        subprocess.run([*self.inside, "nft", "delete table ip cut"], check=True)


class Testbed:
    """With `apart`, which needs isolate, each host has a network namespace, and there are keys."""

    def __init__(self, host_count: int, settings: str = "", apart: bool = False):
        os.environ.pop("WEIR_CONFIG", None)
        self.settings, self.apart = settings, apart
        own = f"127.251.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
        self.hosts = [Host("abcdefgh"[i], f"10.77.0.{i + 1}" if apart else own,
                           7400 + 100 * i, apart) for i in range(host_count)]
        self.configure("")
        if apart:
            self.wire()
            weir("keygen")

    def wire(self) -> None:
        shell("mount -t tmpfs none /run; ip link set lo up; ip link add hub type bridge;"
              "ip address add 10.77.0.100/24 dev hub; ip link set hub up")
        for host in self.hosts:
            name = host.name
            shell(f"ip netns add {name};"
                  f"ip link add to-{name} type veth peer name wire netns {name};"
                  f"ip link set to-{name} master hub up; ip -n {name} link set lo up;"
                  f"ip -n {name} address add {host.address}/24 dev wire;"
                  f"ip -n {name} link set wire up")

    def configure(self, groups: str) -> None:
        hosts = "".join(f'host {host.name} {{ address = "{host.address}"  port = {host.port}'
                        "  workers = 2 }\n" for host in self.hosts)
        # In one step, since a host or a client may be reading it.
        Path("cluster.new").write_text(f"{self.settings}\n{hosts}{groups}")
        os.replace("cluster.new", "cluster.conf")

    def deploy(self, groups: str) -> None:
        self.configure(groups)
        weir("deploy")

    def host(self, name: str) -> Host:
        return next(host for host in self.hosts if host.name == name)

    def voters(self, host: Host) -> int:
        """How many members of etcd have started and vote, as the one on that host sees it."""
        context = None
        if self.apart:
            context = ssl.create_default_context(cafile="keys/ca.crt")
            context.load_cert_chain("keys/node.crt", "keys/node.key")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=context))
        url = f"{'https' if context else 'http'}://{host.address}:{host.port + 1}"
        try:
            with opener.open(f"{url}/v3/cluster/member/list", b"{}", timeout=2) as reply:
                members = json.load(reply)["members"]
        except OSError:
            return 0
        return sum("name" in member and not member.get("isLearner") for member in members)

    def __enter__(self) -> "Testbed":
        for host in self.hosts:
            host.start()
        try:
            wait_until("etcd", lambda: all(self.voters(host) for host in self.hosts))
            wait_until("the hosts", lambda: weir("deploy") is not None and all(
                host["state"] == "up" and all(worker["pid"] for worker in host["workers"])
                for host in status()["hosts"]))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for host in self.hosts:
            host.kill()
