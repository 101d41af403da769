"""Clusters for a terminal."""

from typing import Any

from ssvae.base.wording import counted, printable


def cluster_lines(cluster: dict[str, Any], texts: int) -> list[str]:
    """`cluster` is from `TextMap.as_json`, and is one of that many `texts`."""
    size, words = cluster["size"], " ".join(map(printable, cluster["words"]))
    heading = f"{printable(cluster['name'])}: {counted(size, 'text')} ({size / texts:.1%})"
    examples = (f"    {printable(each, 90)}" for each in cluster["examples"])
    return [f"  {heading}" + f"; {words}" * bool(words), *examples]
