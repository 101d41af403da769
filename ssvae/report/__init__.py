"""One self-contained HTML page on a model: after training, or on new data."""

from ssvae.report.page import data_report, examples_report, training_report
from ssvae.report.summary import summary_html

__all__ = ["data_report", "examples_report", "summary_html", "training_report"]
