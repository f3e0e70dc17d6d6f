"""A private Docker engine, with its own data root and socket, that a test may kill and start again.

As a script, it runs its arguments as a command with DOCKER_HOST naming such an engine.
"""

import io
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from unittest import mock

import docker

from benchlib.sandbox.folders import remove_tree

IMAGE = "benchlib-test:busybox"
OPTIONS = ("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false")


def can_start_engine():
    return os.geteuid() == 0 and bool(shutil.which("dockerd"))


class Engine:
    """`with Engine() as engine:` runs one. Its address, for DOCKER_HOST, is `engine.host`."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="engine-", dir="/tmp"))  # a socket's path must be short
        self.host = f"unix://{self.folder}/docker.sock"
        self._processes = []

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._signal(signal.SIGTERM)
        mounted = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
        for point in sorted(
            (point for point in mounted if point.startswith(f"{self.folder}/")), reverse=True
        ):
            subprocess.run(["umount", "-l", point], check=False)
        remove_tree(self.folder)

    def client(self):
        return docker.DockerClient(base_url=self.host)

    def start(self):
        """Start, or start again after `kill`, and return once the engine answers."""
        folder = self.folder
        (folder / "daemon.json").write_text("{}")
        (folder / "containerd.toml").write_text(
            'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]'
        )
        (folder / "docker.pid").unlink(missing_ok=True)
        # Left to itself, dockerd would join a containerd that already serves the machine.
        self._spawn(
            "containerd", f"--config={folder}/containerd.toml", f"--root={folder}/containerd",
            f"--state={folder}/state", f"--address={folder}/containerd.sock",
        )  # fmt: skip
        self._wait_for((folder / "containerd.sock").stat)
        self._spawn(
            "dockerd", f"--config-file={folder}/daemon.json", f"--data-root={folder}/data",
            f"--exec-root={folder}/run", f"--pidfile={folder}/docker.pid", f"--host={self.host}",
            f"--containerd={folder}/containerd.sock", *OPTIONS,
        )  # fmt: skip
        self._wait_for(lambda: self.client().close())

    def kill(self):
        """End the engine as a crash would."""
        self._signal(signal.SIGKILL)

    def _spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            self._processes.append(subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True))

    def _wait_for(self, ready):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and all(process.poll() is None for process in self._processes):
            with suppress(OSError, docker.errors.DockerException):
                ready()
                return
            time.sleep(0.1)
        raise RuntimeError(f"the engine did not start:\n{(self.folder / 'log').read_text()[-3000:]}")

    def _signal(self, number):
        while self._processes:
            process = self._processes.pop()
            process.send_signal(number)
            process.wait()


@contextmanager
def engine_for_tests(needs):
    """Point DOCKER_HOST at the engine of `.ci/docker`, or else at a new one. Never at the machine's own."""
    with ExitStack() as stack:
        if not (host := os.environ.get("BENCHLIB_TEST_ENGINE")):
            needs(can_start_engine() and shutil.which("busybox"), "root, dockerd and a static busybox")
            engine = stack.enter_context(Engine())
            import_image(engine.client())
            host = engine.host
        stack.enter_context(mock.patch.dict(os.environ, DOCKER_HOST=host))
        yield stack.enter_context(closing(docker.DockerClient(base_url=host)))


def import_image(client, image=IMAGE, files=None):
    """Make an image of the machine's static busybox, since tests pull nothing, and of a folder of `files`."""
    busybox = shutil.which("busybox")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(busybox, "bin/busybox")
        for name in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
        for name in ("opt/tool/notes", "opt/tool/answers/fix", "usr/share/java/released.jar"):
            tar.addfile(tarfile.TarInfo(name))
        if files:
            tar.add(files, ".")
    changes = ["ENV PATH=/opt/tool:/bin", "ENV FROM_IMAGE=yes", 'ENTRYPOINT ["false"]']
    client.api.import_image_from_data(archive.getvalue(), image, changes=changes)  # Podman ignores `tag`


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Engine() as engine:
        import_image(engine.client())
        named = {"DOCKER_HOST": engine.host, "BENCHLIB_TEST_ENGINE": engine.host}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | named))
