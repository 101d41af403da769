"""The bar that shows how much of a stretch of training is left."""

from typing import TextIO

from tqdm import tqdm


class ProgressBar(tqdm):
    def __init__(self, title: str, stream: TextIO | None) -> None:
        # In a log file, every redraw stays.
        interval = 0.5 if stream is not None and stream.isatty() else 15
        super().__init__(
            desc=title,
            total=1.0,
            file=stream,
            disable=stream is None,
            mininterval=interval,
            maxinterval=2 * interval,
            miniters=0,
            smoothing=0,
            bar_format="{desc} {percentage:3.0f}%|{bar:24}| {elapsed}, {remaining} left{postfix}",
        )

    def move_to(self, progress: float) -> None:
        self.update(min(progress, 1.0) - self.n)
