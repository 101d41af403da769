"""The pages of `discover` and `monitor`. Both quote the user's texts."""

from ssvae.clustering.discovery import Discovery
from ssvae.report.named_map import named_map
from ssvae.report.rendering import render


def discovery_page(found: Discovery) -> str:
    regions = named_map(found.text_map, found.clusters)
    return render("discovery.html.jinja", found.as_json() | {"regions": regions})
