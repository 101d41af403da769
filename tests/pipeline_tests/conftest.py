"""TFX runs in one process of its own, since importing it changes `tf.keras` for good."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module, resources
from pathlib import Path
from unittest import mock

import pytest

from . import worker

# The other tests, and the commands that they start, must not inherit TF_USE_LEGACY_KERAS.
with mock.patch.dict(os.environ):
    import_module("ssvae_tfx")


@pytest.fixture(scope="package")
def source_copy(tmp_path_factory) -> Path:
    """The code that the TFX process runs, which a test may edit."""
    folder = tmp_path_factory.mktemp("source")
    for package in ("keras_models", "ssvae", "ssvae_tfx"):
        shutil.copytree(str(resources.files(package)), folder / package)
    return folder


@pytest.fixture(scope="package")
def workplace(tmp_path_factory) -> Path:
    """The working folder of a TFX user, with modules named as our folders are."""
    folder = tmp_path_factory.mktemp("work")
    for name in ("pipeline.py", "components.py"):
        (folder / name).write_text("raise RuntimeError('the module of the user was imported')")
    return folder


@pytest.fixture(scope="package")
def in_tfx_process(source_copy, workplace):
    """Calls a function of `worker` there."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, worker.start, (source_copy, workplace)) as process:
        yield lambda function, *args, **kwargs: process.submit(function, *args, **kwargs).result()
