"""Finds TF Serving, as a program or as a Docker image, and writes the command that starts it."""

import shutil
import subprocess
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from ssvae.base.errors import InputError

PROGRAM = "tensorflow_model_server"
IMAGE = "tensorflow/serving"
MODEL_NAME = "ssvae"
MODEL_PATH = f"/v1/models/{MODEL_NAME}"
METRICS_PATH = "/monitoring/prometheus/metrics"
_CONFIGS = {
    "monitoring_config_file": "monitoring.config",
    "batching_parameters_file": "batching.config",
}


@dataclass(frozen=True)
class Server:
    host: IPv4Address
    rest_port: int
    grpc_port: int
    image: str | None  # None for the program

    def __post_init__(self) -> None:
        if self.rest_port == self.grpc_port:
            raise InputError("--port and --grpc-port must differ")

    @classmethod
    def find(cls, host: IPv4Address, rest_port: int, grpc_port: int, image: str | None) -> "Server":
        """The program has no flag for an address, so only Docker can keep it on loopback."""
        has_program = image is None and shutil.which(PROGRAM)
        if has_program and host.is_unspecified:
            return cls(host, rest_port, grpc_port, None)
        if docker_answers("info"):
            return cls(host, rest_port, grpc_port, image or IMAGE)
        if has_program:
            raise InputError(
                f"{PROGRAM} cannot listen on {host} alone; start Docker, or pass --host 0.0.0.0 "
                "to let anyone who can reach this machine use the model"
            )
        if image:
            raise InputError(f"--image {image} needs Docker, which is not running")
        raise InputError(f"TF Serving needs {PROGRAM} on the PATH, or Docker running")

    def command(self, versions: Path) -> list[str]:
        here = Path(__file__).parent
        if self.image is None:
            return [PROGRAM, *self._flags(versions.resolve(), here)]
        return [
            *("docker", "run", "--rm", "--init", f"--entrypoint={PROGRAM}"),
            *(f"--publish={self.host}:{port}:{port}" for port in (self.rest_port, self.grpc_port)),
            _mount(versions, "/versions"),
            *(_mount(here / name, f"/{name}") for name in _CONFIGS.values()),
            self.image,
            *self._flags("/versions", ""),
        ]

    def _flags(self, versions: Path | str, configs: Path | str) -> list[str]:
        return [
            f"--rest_api_port={self.rest_port}",
            f"--port={self.grpc_port}",
            f"--model_name={MODEL_NAME}",
            f"--model_base_path={versions}",
            "--enable_batching",
            *(f"--{flag}={configs}/{name}" for flag, name in _CONFIGS.items()),
        ]


def docker_answers(*arguments: str) -> bool:
    if shutil.which("docker") is None:
        return False
    return subprocess.run(["docker", *arguments], capture_output=True).returncode == 0


def _mount(source: Path, target: str) -> str:
    # Docker reads this as a row of CSV, and a path may hold commas.
    quoted = str(source.resolve()).replace('"', '""')
    return f'--mount=type=bind,"source={quoted}",target={target},readonly'
