"""What a model remembers of its training. Texts go by their `text_hash`."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from ssvae.data.relabeling import Relabeling, renamed_counts

# A check's figures by name, as Keras logs them: "step", "validation_error", each term of the loss.
Check = dict[str, Any]


class Interval(NamedTuple):
    """A figure, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


class _Part(BaseModel):
    model_config = ConfigDict(validate_assignment=True)


class Comparison(_Part):
    """Two models' micro F1 on the same held-out rows."""

    rows: int
    before: Interval
    after: Interval
    gain: Interval


class RunRecord(_Part):
    """A neural network's training."""

    steps: int
    epochs: float
    seconds_per_step: float
    stopped: Literal["time", "epochs", "plateau"]
    validation_rows: int
    validation_error: float | None
    temperature: float = 1.0


class NetworkWeight(_Part):
    """Whether an ensemble's network has a weight."""

    kept: bool
    comparison: Comparison | None = None  # without it and with it; None if it was not judged


class Footprint(_Part):
    megabytes: float
    texts_a_second: float  # on the machine that trained it


class FineTuningRecord(_Part):
    encoder: str
    epochs: float  # that there was time for
    unlabeled: int = 0  # the texts that the unlabelled term read


class EnsembleRecord(_Part):
    rounds: int = 0  # of self-training
    planned_rounds: int = 0
    # From the labels alone, and with the unlabelled texts. None if no label could be held out.
    comparison: Comparison | None = None
    kept: bool = False  # whether the model is the second of those
    counts: dict[str, float] = {}  # of its ordinary labels, with those of any earlier model
    encoded: int = 0  # the texts that the encoder read
    fine_tuning: FineTuningRecord | None = None
    out_of_time: bool = False  # for the network
    network: NetworkWeight | None = None
    # These two are of an ensemble that has a student.
    full: Footprint | None = None
    small: Footprint | None = None

    @property
    def accuracy(self) -> Interval | None:
        if self.comparison is None:
            return None
        return self.comparison.after if self.kept else self.comparison.before


class Estimate(_Part):
    """The accuracy to expect on ordinary texts; for multi-label data, the micro F1."""

    accuracy: Interval | None = None  # None if it is unknown
    small_accuracy: Interval | None = None  # of the student, if there is one
    rows: int = 0  # the held-out rows that it rests on
    commonest: float | None = None  # the largest class's share of those texts
    is_reweighted: bool = False  # to another class prior than the labels' own
    notes: list[str] = []  # how it departs from the plain score of the held-out rows
    warnings: list[str] = []  # why it may not hold


class Mistake(NamedTuple):
    text: int
    guess: list[str]
    confidence: float


class Record(_Part):
    labeled: int = 0
    unlabeled: int = 0
    seconds: float | None = None  # None if training did not finish
    class_counts: dict[str, int] = {}
    # Of ordinary texts, the share that is given each class; and the rows that this rests on.
    answer_shares: list[float] = []
    answer_rows: float = 0
    length_counts: list[int] = []  # the texts in each band of `MIN_WORDS`
    learnt: list[int] = []  # each labelled text that has shaped the model
    suggested: list[int] = []  # those of them that `ssvae suggest` chose
    held_out_mistakes: list[Mistake] = []
    layout: dict[str, Any] = {}  # fields of `ReadOptions`, to read later files alike
    invocation: dict[str, Any] = {}  # fields of `Invocation`, if a command trained it
    label_values: dict[str, str | bool | int | float] = {}  # what each class was in Python's `y`
    indicator_columns: list[str | bool | int | float] | None = None  # if `y` was such a matrix
    history: list[Check] = []
    estimate: Estimate | None = None  # read it through `estimate_of`: format 1 has none
    warnings: list[str] = []  # what training had to do without, such as its encoder
    run: RunRecord | None = None
    ensemble: EnsembleRecord | None = None

    @property
    def text_columns(self) -> list[str]:
        """Those that it was trained on, in the order in which they are joined."""
        names = self.layout.get("text_column") or []
        return [names] if isinstance(names, str) else list(names)

    def updated(self, **fields: Any) -> "Record":
        return Record.model_validate(dict(self) | fields)

    def relabeled(self, relabeling: Relabeling) -> "Record":
        """With its counts of labels under the classes' new names."""
        ensemble = self.ensemble and self.ensemble.model_copy(
            update={"counts": renamed_counts(self.ensemble.counts, relabeling)}
        )
        counts = renamed_counts(self.class_counts, relabeling)
        return self.model_copy(update={"class_counts": counts, "ensemble": ensemble})

    def of_student(self) -> "Record":
        if self.estimate is None or self.ensemble is None or self.ensemble.small is None:
            return self
        estimate = self.estimate.model_copy(update={"accuracy": self.estimate.small_accuracy})
        ensemble = self.ensemble.model_copy(update={"full": None, "small": None})
        return self.model_copy(update={"estimate": estimate, "ensemble": ensemble})

    def series(self, name: str) -> dict[int, Any]:
        """One figure of the history, by step."""
        return {each["step"]: each[name] for each in self.history if each.get(name) is not None}
