"""Milliseconds from a key to the next text on the labelling page, while the model works."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.tasks import load_task
from ssvae.data.writing import write_rows
from ssvae.settings.tree import resolved

# From the key's own time stamp to the first frame that has the next text.
_WATCH = """
window.times = [];
addEventListener("keydown", (key) => key.code === "Enter" && new MutationObserver((_, observer) => {
  observer.disconnect();
  requestAnimationFrame(() => times.push(performance.now() - key.timeStamp));
}).observe(document.querySelector(".sheet"), { childList: true }), true)
"""


def times_of_keys(address: str, count: int) -> list[float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.wait_for_selector(".text")
        page.evaluate(_WATCH)
        for _ in range(count):
            page.keyboard.press("ArrowDown")
            page.keyboard.press("Enter")
            page.wait_for_timeout(200)
        return page.evaluate("times")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.label_keys", description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--labels", type=int, default=1000, help="rows that have one already")
    parser.add_argument("--keys", type=int, default=60)
    args = parser.parse_args(argv)
    examples = islice(cycle(load_task(args.data, "stackoverflow-all", 0).train), args.rows)
    rows = (
        {"text": f"{row.text} {at}", "label": row.label if at < args.labels else None}
        for at, row in enumerate(examples)
    )
    with tempfile.TemporaryDirectory() as folder:
        write_rows(rows, {"text": str, "label": str}, data := Path(folder) / "data.csv")
        command = [sys.executable, "-m", "ssvae", "label", str(data), "--out", f"{folder}/out"]
        with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE) as process:
            try:
                address = resolved(process.stdout).readline().split()[-1].decode()
                times = times_of_keys(address, args.keys)
            finally:
                process.terminate()
    median, most = np.quantile(times, [0.5, 0.95]).round().tolist()
    print(json.dumps({"keys": len(times), "median": median, "95th percentile": most}))


if __name__ == "__main__":
    main()
