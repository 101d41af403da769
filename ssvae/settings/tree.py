"""The typed tree of settings. docs/settings.md says what each one does."""

import math
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

AUTO_ENCODER, NO_ENCODER = "auto", "none"
DEFAULT_MINUTES = 10

Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
ClassName = Annotated[str, BeforeValidator(str)]  # In Python, labels may be numbers.
Rate = Annotated[float, Field(ge=0, lt=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


# Below, None means "chosen from the data": `sizing.resolve` fills it in.


class TextSettings(_Section):
    vocabulary_size: Size | None = None
    max_length: Size = 400
    window: Size = 64


class SsvaeSettings(_Section):
    embedding_dim: Size = 64
    units: Size = 64
    latent_dim: Size = 16
    classifier: Literal["lstm", "gru", "attention"] = "lstm"
    pooling: Literal["mean", "last"] = "mean"
    decoder: Literal["clstm1", "clstm2", "vanilla"] = "clstm2"
    cell_clip: Positive = 5.0
    label_bias: bool = True
    negatives: Count = 256
    dropout: Rate = 0.5
    word_dropout: Rate = 0.5
    batch_norm: bool = False
    alpha: Positive | None = None
    perturbation: Weight = 0.0
    kl_annealing: bool = False
    free_bits: Weight = 0.0
    class_prior: Literal["labels", "uniform"] = "labels"
    estimator: Literal["exact", "s1", "s2"] | None = None
    samples: Size | None = None
    reweighting: bool = False
    per_token_reward: bool = False
    pretraining_epochs: Count = 0


class NvdmSettings(_Section):
    hidden_units: Size = 500
    latent_dim: Size = 50
    classifier: Literal["mlp", "svm"] = "mlp"
    classifier_units: Size = 256
    alpha: Positive | None = None
    dropout: Rate = 0.5
    word_dropout: Rate = 0.05
    softmax_labels: bool = False
    threshold_l2: Weight = 0.001


class HeadSettings(_Section):
    alpha: Positive = 1.0
    variance: Positive = 20.0
    noise: Weight = 0.9
    word_weight: Weight = 0.4
    layer_weight: Weight = 0.6
    label_weight: Positive = 5.0
    learning_rate: Positive = 0.03
    rounds: Size = 12


class FineTuningSettings(_Section):
    epochs: Size = 4
    unlabeled_texts: Count | None = None  # None goes by the labels a class
    learning_rate: Positive = 1e-4
    alpha: Positive = 1.0
    noise: Weight = 0.5
    word_dropout: Rate = 0.1
    own_weight: Weight = 0.3


class AutoSettings(_Section):
    vocabulary_size: Size = 100_000
    penalty: Positive = 0.3
    piece_weight: Weight = 1.0
    rounds: Count = 4
    pseudo_weight: Annotated[float, Field(gt=0, lt=1)] = 0.3
    sharpness: Positive = 2.0
    leave_one_out: bool = True
    name_weight: Weight = 1.0
    label_shift: bool = True
    out_of_scope: bool = True
    head: HeadSettings = HeadSettings()
    fine_tune: Literal["auto"] | bool = "auto"
    fine_tuning: FineTuningSettings = FineTuningSettings()
    network: Literal["vae", "classifier", "none"] | None = None
    network_steps: Size = 600
    class_weights: Literal["balanced"] | dict[ClassName, Positive] = {}
    encoded_rows: Count = 10_000
    unlabeled_term: bool = True
    prefix: str | None = None
    int8: bool = True
    layers: Size = 4
    classes: dict[ClassName, str] = {}  # each one's description, which may be empty


class TrainingSettings(_Section):
    learning_rate: Positive | None = None
    decay: bool = True
    weight_decay: Weight | None = None
    labeled_batch_size: Size | None = None
    unlabeled_batch_size: Size | None = None
    warmup_steps: Count | None = None
    clip_value: Positive = 10.0
    clip_norm: Positive = 25.0
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    patience: Size = 4
    log_dir: str | None = None
    mixed_precision: bool = False
    checkpoint_seconds: Weight = 30.0


class Range(_Section):
    min: float
    max: float
    log: bool = False


Choices = Annotated[list[bool | int | float | str], Field(min_length=1)]
Dimension = Choices | Range | Literal[False]


class TuneSettings(_Section):
    search: Literal["greedy", "bayesian", "hyperband", "random"] = "greedy"
    minutes: Positive = 20.0
    trials: Size = 1000
    trial_minutes: Positive = 2.0
    # Nested as the settings are. False takes a setting out of the default space.
    space: dict[str, Dimension | dict[str, Dimension | dict[str, Dimension]]] = {}


class Settings(_Section):
    model: Literal["auto", "ssvae", "nvdm"] = "auto"
    preset: Literal["regular", "sparse", "paper"] = "regular"
    supervised: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    minutes: Positive | None = None
    epochs: Size | None = None
    vectors: str | None = None
    encoder: str | None = None
    start_from: str | None = None
    raw_text: bool = False
    relabel: dict[str, str] | None = None  # from old names of classes to new ones
    text: TextSettings = TextSettings()
    auto: AutoSettings = AutoSettings()
    ssvae: SsvaeSettings = SsvaeSettings()
    nvdm: NvdmSettings = NvdmSettings()
    training: TrainingSettings = TrainingSettings()
    tune: TuneSettings = TuneSettings()

    @property
    def ignores_unlabeled(self) -> bool:
        """A supervised run still pre-trains on the unlabelled texts: that is LM-LSTM."""
        return self.supervised and not (self.model == "ssvae" and self.ssvae.pretraining_epochs > 0)

    @property
    def words_kept(self) -> int:
        """The size of the model's vocabulary. In `auto`, the network knows only the start of it."""
        return resolved((self.auto if self.model == "auto" else self.text).vocabulary_size)

    @property
    def most_minutes(self) -> float:
        return self.minutes or (math.inf if self.epochs else DEFAULT_MINUTES)

    @property
    def named_encoder(self) -> str | None:
        """A folder or a Hugging Face name, if the encoder is one."""
        return None if self.encoder in (AUTO_ENCODER, NO_ENCODER) else self.encoder

    def of_network(self, multi_label: bool) -> "Settings | None":
        """The settings that the model's neural network has, if there is one."""
        if self.model != "auto":
            return self
        if self.auto.network in (None, "none"):
            return None
        supervised = self.supervised or self.auto.network == "classifier"
        model = "nvdm" if multi_label else "ssvae"
        return self.model_copy(update={"model": model, "supervised": supervised})


# These also have a flag and an argument of their own.
NAMED_SETTINGS = tuple(
    name for name, field in Settings.model_fields.items() if not isinstance(field.default, _Section)
)

Value = TypeVar("Value")


def resolved(value: Value | None) -> Value:
    """A setting that `sizing.resolve` has filled in."""
    if value is None:
        raise ValueError("The settings have not been resolved.")
    return value
