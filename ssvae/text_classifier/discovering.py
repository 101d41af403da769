"""The Python form of `discover`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ssvae.base.files import check_writable_page, replacing
from ssvae.base.forks import check_not_forked
from ssvae.data.python_input import as_texts
from ssvae.settings.tree import AUTO_ENCODER


def discover(
    X: Iterable[str],
    *,
    encoder: str | Path = AUTO_ENCODER,
    raw_text: bool = False,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Groups texts by subject, with no model and no label. It chooses the number of groups.

    Args:
        X: The texts.
        encoder: "auto", "none", a Hugging Face name or a folder.
        raw_text: Whether to keep the markup, quoted replies, signatures and boilerplate in texts.
        out: An HTML file to draw the map in.

    Returns:
        What `ssvae discover --json` prints: `clusters`, the largest first, each with a `name`, a
        `size`, `words` and `examples`. Also `labels`, the name of each text's group, or None for
        an empty text.

    Example:
        frame["cluster"] = ssvae.discover(frame["text"], out="map.html")["labels"]
    """
    from ssvae.clustering import discovery
    from ssvae.report.clusters import discovery_page

    check_not_forked()
    if out is not None:
        check_writable_page(Path(out), ())
    found = discovery.discover(as_texts(X), os.fspath(encoder), raw_text)
    if out is not None:
        with replacing(Path(out)) as draft:
            draft.write_text(discovery_page(found), encoding="utf-8")
    return found.as_json() | {"labels": found.names}
