"""One self-contained HTML page on a model: after training, or on new data."""

from ssvae.report.page import data_report, training_report

__all__ = ["data_report", "training_report"]
