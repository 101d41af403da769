"""Labels texts through TF Serving's REST API: python rest_client.py HOST:PORT TEXT..."""

import json
import sys
from urllib.request import Request, urlopen


def predict(address: str, texts: list[str]) -> list[str]:
    request = Request(
        f"http://{address}/v1/models/ssvae:predict",
        json.dumps({"instances": texts}).encode(),
        {"Content-Type": "application/json"},
    )
    with urlopen(request, timeout=30) as response:
        return [row["label"] for row in json.load(response)["predictions"]]


if __name__ == "__main__":
    print(*predict(sys.argv[1], sys.argv[2:]), sep="\n")
