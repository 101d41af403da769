"""The typed tree of settings. docs/settings.md says what each one does."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


# Below, None means "chosen from the data": `ssvae.sizing.resolve` fills it in.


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
    kl_annealing: bool = False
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


class Settings(_Section):
    model: Literal["auto", "ssvae", "nvdm"] = "auto"
    preset: Literal["regular", "sparse", "paper"] = "regular"
    supervised: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    minutes: Positive | None = None
    epochs: Size | None = None
    vectors: str | None = None
    text: TextSettings = TextSettings()
    ssvae: SsvaeSettings = SsvaeSettings()
    nvdm: NvdmSettings = NvdmSettings()
    training: TrainingSettings = TrainingSettings()

    @property
    def ignores_unlabeled(self) -> bool:
        """A supervised run still pre-trains on the unlabelled texts: that is LM-LSTM."""
        return self.supervised and not (self.model == "ssvae" and self.ssvae.pretraining_epochs > 0)


Value = TypeVar("Value")


def resolved(value: Value | None) -> Value:
    """A setting that `ssvae.sizing.resolve` has filled in."""
    if value is None:
        raise ValueError("The settings have not been resolved.")
    return value
