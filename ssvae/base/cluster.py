"""This process's place among the workers that `TF_CONFIG` names."""

import json
import os
from typing import NamedTuple

from ssvae.base.errors import InputError


class Place(NamedTuple):
    workers: int
    is_chief: bool


def place() -> Place:
    """As in TensorFlow, the first worker is the chief if there is no other."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        cluster = config.get("cluster", {})
        workers = len(cluster.get("chief", [])) + len(cluster.get("worker", []))
        if workers < 2:
            return Place(1, True)
        leader = ("chief" if cluster.get("chief") else "worker", 0)
        return Place(workers, (config["task"]["type"], int(config["task"]["index"])) == leader)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            'TF_CONFIG must be JSON, such as {"cluster": {"worker": ["a:2222", "b:2222"]}, '
            '"task": {"type": "worker", "index": 0}}'
        ) from error
