"""The pages of `discover` and `monitor`. Both quote the user's texts."""

import numpy as np

from ssvae.clustering.discovery import Discovery
from ssvae.monitoring.health import Health
from ssvae.report.named_map import named_map
from ssvae.report.rendering import render

MAX_CLASSES = 12


def discovery_page(found: Discovery) -> str:
    regions = named_map(found.text_map, found.clusters)
    return render("discovery.html.jinja", found.as_json() | {"regions": regions})


def health_page(health: Health) -> str:
    novelty = health.novelty
    levels, values = novelty.scope.levels, novelty.scope.quantiles
    below = [float(np.mean(novelty.in_scope < each)) for each in values]
    content = {
        "summary": health.summary,
        "regions": named_map(health.text_map, health.clusters),
        "curve": list(zip([0, *levels, 1], [0, *below, 1], strict=True)),
        "shown": health.classes[:MAX_CLASSES],
    }
    return render("health.html.jinja", health.as_json() | content)
