"""The scikit-learn estimator: fitting, predicting, saving."""

from __future__ import annotations

import copy
import pickle
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import sklearn.utils
from sklearn.base import ClassifierMixin, clone

from ssvae.base.cluster import place
from ssvae.base.errors import InputError
from ssvae.base.forks import check_not_forked
from ssvae.base.wording import listed
from ssvae.data.class_table import read_classes
from ssvae.data.examples import DataSummary, Example, text_hash, without_unlabeled_copies
from ssvae.data.python_input import LabelNames, Value, as_texts, in_groups, weighed
from ssvae.evaluation.retraining import carry_rules
from ssvae.evaluation.rule_setting import without_rule
from ssvae.evaluation.scoring import evaluate
from ssvae.models.abilities import Ability, require
from ssvae.settings.presets import make_settings
from ssvae.settings.tree import NAMED_SETTINGS, Settings, resolved
from ssvae.storage import pickling
from ssvae.storage.decisions import stored_rules
from ssvae.storage.folder import load_model, save_model
from ssvae.text_classifier.reviewing import Reviewing
from ssvae.training.preparing import prepare, with_relabeling

if TYPE_CHECKING:
    import keras

    from ssvae.models.model import Model


class TextClassifier(ClassifierMixin, Reviewing):
    """A scikit-learn estimator that learns from labelled and unlabelled texts.

    Example:
        classifier = TextClassifier(minutes=2).fit(texts, labels, unlabeled=more_texts)
        classifier.predict(["A text that it has not seen"])

    Args:
        model: "auto", "ssvae" or "nvdm".
        preset: "regular", "sparse" or "paper".
        minutes: How long to train, at most.
        epochs: How many passes to train for. With `seed`, this gives the same model each time.
            With neither limit, training stops when it no longer improves.
        seed: Seeds every random choice.
        supervised: Whether to train the classifier alone, on the labelled texts alone.
        vectors: A GloVe or word2vec text file.
        encoder: A pretrained sentence encoder for "auto" to use: a Hugging Face name or a folder.
            None and "auto" choose one, and "none" goes without.
        classes: Every class, as a list, a mapping to descriptions, or the path of a table. With
            these, `fit` needs no labels.
        start_from: A model folder to continue from.
        raw_text: Whether to keep the markup, quoted replies, signatures and boilerplate in texts.
        relabel: From old labels to new ones, which renames or merges classes:
            `{"invoices": "billing"}`. The model remembers it, and later reads `y` in the same way.
        settings: Other settings, nested as in a TOML file: `{"ssvae": {"units": 128}}`. The
            arguments above win over it where they are not at their defaults.
        classifier: A Keras model to use as SSVAE's classifier. A copy of it is trained, and
            "auto" then means "ssvae".
        unlabeled_value: A value in `y` that means unlabelled, such as -1. None and NaN always do.
        verbose: Whether to show a progress bar on standard error.

    Attributes:
        classes_: The labels, sorted, in the order of `predict_proba`'s columns.
        estimated_accuracy_: What to expect on new texts, before any rule; for multi-label data,
            the micro F1. None if no label could be held out.
        estimated_accuracy_interval_: The two ends of its 95% interval, or None.
    """

    def __init__(
        self,
        *,
        model: str = "auto",
        preset: str = "regular",
        minutes: float | None = None,
        epochs: int | None = None,
        seed: int = 0,
        supervised: bool = False,
        vectors: str | Path | None = None,
        encoder: str | Path | None = None,
        classes: Iterable[Value] | Mapping[Value, str] | str | Path | None = None,
        start_from: str | Path | None = None,
        raw_text: bool = False,
        relabel: Mapping[Value, Value] | None = None,
        settings: Mapping[str, Any] | None = None,
        classifier: keras.Model | None = None,
        unlabeled_value: Value | None = None,
        verbose: bool = True,
    ) -> None:
        self.model = model
        self.preset = preset
        self.minutes = minutes
        self.epochs = epochs
        self.seed = seed
        self.supervised = supervised
        self.vectors = vectors
        self.encoder = encoder
        self.classes = classes
        self.start_from = start_from
        self.raw_text = raw_text
        self.relabel = relabel
        self.settings = settings
        self.classifier = classifier
        self.unlabeled_value = unlabeled_value
        self.verbose = verbose

    def fit(
        self,
        X: Iterable[str],
        y: Iterable[Any] | None = None,
        unlabeled: Iterable[str] | None = None,
        *,
        groups: Iterable[Any] | None = None,
        sample_weight: Iterable[float] | None = None,
        suggested: Iterable[str] = (),
    ) -> TextClassifier:
        """Trains on labelled and unlabelled texts.

        The decision rules of this classifier and of `start_from` are kept, with new thresholds. A
        warning names any that the new model does not meet, or whose class is gone.

        Args:
            X: The texts: a list, an array, a column, a table or a data set. The classifier
                remembers which columns it read, and picks those from later tables.
            y: A label for each text, or None where it has none. Lists of labels, or a matrix of 0
                and 1, mean multi-label.
            unlabeled: More texts. Any that has a label in `y` is left out.
            groups: Rows of `X` with the same value here are held out together.
            sample_weight: How much each row counts. One of weight 0 is left out.
            suggested: The texts that `suggest` chose, which the accuracy then leaves out.

        Returns:
            This classifier.

        Example:
            classifier.fit(["Charged twice", "It crashes", "Hello"], ["billing", "bug", None])
        """
        check_not_forked()
        settings = with_relabeling(make_settings(self.settings or {}, self._changed_settings()))
        typed = {str(new): new for new in (self.relabel or {}).values() if not isinstance(new, str)}
        names = LabelNames(typed, self.unlabeled_value, settings.relabel)
        examples, weights = weighed(in_groups(names.examples(X, y), groups), sample_weight)
        described = self._described_classes(names)
        if names.has_mixed_types():
            raise InputError(
                "y mixes strings and numbers; if one value means unlabelled, pass it as "
                "unlabeled_value"
            )
        if alike := names.alike():
            message = f"these labels differ only in case or spaces, and stay apart: {listed(alike)}"
            warnings.warn(message, stacklevel=2)
        labeled = {text_hash(row.text) for row in examples if row.label is not None}
        offered = labeled.intersection(
            map(text_hash, as_texts(suggested, "suggested", names.text_columns))
        )
        if unlabeled is not None:
            examples += [
                Example(text, None) for text in as_texts(unlabeled, "unlabeled", names.text_columns)
            ]
        examples = list(without_unlabeled_copies(examples, labeled))
        settings = make_settings(self.settings or {}, self._changed_settings(), described)
        settings = with_relabeling(settings)
        if self.classifier is not None and settings.model == "auto":
            settings = settings.model_copy(update={"model": "ssvae"})
        settings = prepare(settings, DataSummary.of(example.label for example in examples))

        inherited = stored_rules(Path(settings.start_from)) if settings.start_from else {}
        for name in self._decided:
            inherited = without_rule(inherited, name)

        from ssvae.models.networks import copy_of
        from ssvae.training.routine import train_on_examples

        trained = train_on_examples(
            examples,
            settings,
            classifier=None if self.classifier is None else copy_of(self.classifier, settings.seed),
            progress=sys.stderr if self.verbose else None,
            weights=weights,
            suggested=offered,
        )
        if columns := names.text_columns:
            trained.record.layout = {"text_column": columns if columns[1:] else columns[0]}
        trained.record.label_values = names.values
        trained.record.indicator_columns = names.indicator_columns
        own = self.trained_model_.rulebook if hasattr(self, "trained_model_") else {}
        carried = carry_rules(trained, [own, inherited])
        for warning in carried.warnings():
            warnings.warn(warning, stacklevel=2)
        return self._adopt(trained.with_rules(carried.rulebook))

    def fit_transform(
        self, X: Iterable[str], y: Iterable[Any] | None = None, **fit_params: Any
    ) -> np.ndarray:
        """`fit`, and then `transform`.

        Args:
            X: The texts.
            y: Their labels, as in `fit`.
            **fit_params: The other arguments of `fit`.

        Returns:
            Embeddings, [texts, width].

        Example:
            vectors = classifier.fit_transform(texts, labels, unlabeled=more_texts)
        """
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y, **fit_params).transform(X)

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Labels each text, under any decision rules.

        Args:
            X: The texts.

        Returns:
            An array of labels, of `y`'s type. If a rule leaves a text unanswered, its label is
            None, and the array is of objects. Multi-label: a list each, or a row of 0 and 1,
            which is all 0 with no answer.

        Example:
            (label,) = classifier.predict(["My card was charged twice"])
        """
        predictions = self._trained.predict(self._texts(X))
        chosen, answered = self._in_order(predictions.chosen), predictions.answered
        if self._trained.record.indicator_columns is not None:
            return chosen
        if self._trained.multi_label:
            labels = self.classes_.tolist()
            found = np.fromiter((list(compress(labels, row)) for row in chosen), dtype=object)
        else:
            found = self.classes_[chosen.argmax(axis=1)]
        return found if answered.all() else np.where(answered, found.astype(object), np.array(None))

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Gives each class's probability, which rules do not change.

        Args:
            X: The texts.

        Returns:
            [texts, classes], in the order of `classes_`.

        Example:
            confidence = classifier.predict_proba(texts).max(axis=1)
        """
        return self._in_order(self._trained.predict(self._texts(X)).probabilities)

    def in_scope(self, X: Iterable[str]) -> np.ndarray:
        """Says how much each text resembles the classes that were learnt.

        Args:
            X: The texts.

        Returns:
            A score from 0 to 1 for each. About 5% of ordinary texts fall below 0.5.

        Example:
            fits_no_class = classifier.in_scope(texts) < 0.5
        """
        require(Ability.SCOPE, self._trained.abilities)
        return resolved(self._trained.predict(self._texts(X)).in_scope)

    def small(self) -> TextClassifier:
        """Gives the small, fast student, as `--small` uses.

        Returns:
            A fitted classifier, with thresholds of its own for any rules.

        Example:
            labels = classifier.small().predict(texts)
        """
        return clone(self)._adopt(self._trained.small())

    def fast(self) -> TextClassifier:
        """Gives the cascade of `--fast`: the student answers where it is sure, else the encoder.

        Returns:
            A fitted classifier, with thresholds of its own for any rules.

        Example:
            labels = classifier.fast().predict(texts)
        """
        return clone(self)._adopt(self._trained.fast())

    def score(self, X: Iterable[str], y: Iterable[Any] | None = None) -> float:
        """Measures the accuracy.

        Args:
            X: The texts.
            y: A label for each text, as in `fit`. Rows without one are left out.

        Returns:
            The share that is right. A set of labels must match exactly, and no answer is wrong.

        Example:
            accuracy = classifier.score(test_texts, test_labels)
        """
        scores = evaluate(self._trained, self._label_names().examples(X, y))
        if "error" not in scores:
            raise InputError("score needs labels, both in training and in y")
        return 1 - scores["error"]

    def transform(self, X: Iterable[str]) -> np.ndarray:
        """Embeds each text: by the encoder, by reduced n-grams, or as the mean of a network's z.

        Args:
            X: The texts.

        Returns:
            [texts, width].

        Example:
            vectors = classifier.transform(texts)
        """
        return self._trained.embed(self._texts(X))

    def generate(
        self,
        labels: Iterable[Value] | Value | None = None,
        count: int = 3,
        *,
        temperature: float = 0.7,
        max_words: int = 40,
        seed: int = 0,
    ) -> list[dict[Any, str]]:
        """Writes new texts. SSVAE only.

        Args:
            labels: One label or several; by default, all.
            count: How many times to draw z.
            temperature: How freely words are drawn. 0 takes the likeliest each time.
            max_words: The most in a text.
            seed: Seeds z and the words.

        Returns:
            For each draw of z, a dictionary from label to text.

        Example:
            texts = [each["billing"] for each in classifier.generate("billing", count=5)]
        """
        trained, known = self._trained, self._label_names()
        if labels is None:
            labels = self.classes_.tolist()
        wanted = [labels] if isinstance(labels, Value | np.generic) else list(labels)
        names = [known.name(label) for label in wanted]
        if count < 1 or max_words < 1 or temperature < 0:
            raise InputError("count and max_words must be positive, and temperature not negative")

        from ssvae.evaluation.generation import doubt_about_decoder

        if doubt := doubt_about_decoder(trained):
            warnings.warn(doubt, stacklevel=2)
        groups = trained.generate(names, count, temperature, max_words, seed)
        return [dict(zip(wanted, texts, strict=True)) for texts in groups]

    def topics(self, words: int = 10) -> list[list[str]]:
        """Lists the top words of each latent unit. NVDM only.

        Args:
            words: How many for each unit.

        Returns:
            A list of words for each unit, the strongest first.

        Example:
            first, *others = classifier.topics(words=5)
        """
        return self._trained.topic_words(words)

    def perplexity(self, X: Iterable[str]) -> float:
        """Measures how well the model predicts the words that it knows. NVDM only.

        Args:
            X: The texts.

        Returns:
            An upper bound on their perplexity.

        Example:
            bound = classifier.perplexity(test_texts)
        """
        require(Ability.PERPLEXITY, self._trained.abilities)
        return self.evaluate(X)["perplexity"]

    def export(
        self,
        directory: str | Path,
        *,
        format: str = "savedmodel",
        weights: str = "auto",
        check: Iterable[str] | None = None,
    ) -> Path:
        """Writes the model for serving, with its decision rules.

        Args:
            directory: Where to write.
            format: "savedmodel" adds the next numbered version under `directory`. With "portable",
                `directory` itself predicts without TensorFlow.
            weights: For "portable": "auto", "int8" or "float32".
            check: For "portable": real texts to try int8 on.

        Returns:
            The path of the export.

        Example:
            classifier.export("classifier", format="portable", check=texts)
        """
        if format == "portable":
            from ssvae.serving.portable.export import export_portable

            texts = [] if check is None else self._texts(check, "check")
            export_portable(self._trained, Path(directory), weights, texts)
            return Path(directory)
        if format != "savedmodel":
            raise InputError(f"format must be 'savedmodel' or 'portable', not {format!r}")
        if weights != "auto" or check is not None:
            raise InputError("weights and check need format='portable'")
        from ssvae.serving.export import export_version

        return export_version(self._trained, directory)

    def save(self, path: str | Path) -> None:
        """Writes a model folder, with its report, which the `ssvae` command can use too.

        The folder keeps the rules of a model that this one replaces, with new thresholds and a
        warning, but for classes whose rule was set or reset on this classifier.

        Args:
            path: A new or an empty folder, or a model to replace.

        Example:
            classifier.save("model")
        """
        from ssvae.report import training_report

        trained = self._trained
        notes: list[str] = []

        def with_stored_rules(model: Model) -> Model:
            carried = carry_rules(model, [stored_rules(Path(path))], skip=self._decided)
            notes.extend(carried.describe())
            return model.with_rules(carried.rulebook)

        if place().is_chief:
            trained.report = trained.report or training_report(trained)
            save_model(trained, path, with_stored_rules)
        for note in notes:
            warnings.warn(f"{path}: {note}", stacklevel=2)

    @classmethod
    def load(
        cls, path: str | Path, custom_objects: Mapping[str, Any] | None = None
    ) -> TextClassifier:
        """Opens a model folder.

        Args:
            path: A folder that `save` or `ssvae train` wrote.
            custom_objects: The classes of a Keras classifier of your own, by name.

        Returns:
            A fitted classifier.

        Example:
            classifier = TextClassifier.load("model")
        """
        trained = load_model(path, custom_objects)
        settings = trained.settings.model_dump()
        named = {name: settings.pop(name) for name in NAMED_SETTINGS}
        return cls(**named, settings=settings, classifier=trained.classifier)._adopt(trained)

    def __sklearn_clone__(self) -> TextClassifier:
        # Keras cannot deep-copy unregistered classes, and `fit` never changes the classifier.
        params = self.get_params(deep=False)
        return type(self)(**params | {"settings": copy.deepcopy(self.settings)})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True
        tags.classifier_tags.multi_label = True
        tags.non_deterministic = self.epochs is None
        tags.transformer_tags = sklearn.utils.TransformerTags(preserves_dtype=[])
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same, before scikit-learn 1.6."""
        return {
            "X_types": ["string"],
            "allow_nan": True,
            "multilabel": True,
            "non_deterministic": self.epochs is None,
            "preserves_dtype": [],
        }

    def __getstate__(self) -> dict[str, Any]:
        """For pickle and joblib: a trained model travels as the files of its folder."""
        state = dict(super().__getstate__())
        if self.classifier is not None:
            state["classifier"] = pickle.dumps(self.classifier)
            state["custom_objects"] = pickling.unregistered_classes(self.classifier)
        if "trained_model_" in state:
            state["trained_model_"] = pickling.model_as_files(self._trained)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        custom_objects = state.pop("custom_objects", {})
        # An older pickle lacks the arguments that came after it.
        super().__setstate__(vars(TextClassifier()) | state)
        if isinstance(self.classifier, bytes):
            self.classifier = pickling.unpickled(self.classifier, custom_objects)
        if "trained_model_" in state:
            self.trained_model_ = pickling.model_from_files(state["trained_model_"], custom_objects)

    def _described_classes(self, names: LabelNames) -> dict[str, Any]:
        """`classes`, as settings."""
        classes = self.classes
        if classes is None:
            return {}
        if isinstance(classes, str | Path):
            classes = read_classes(Path(classes))
        described = classes if isinstance(classes, Mapping) else dict.fromkeys(classes, "")
        return {"auto": {"classes": {names.name(each): described[each] for each in described}}}

    def _changed_settings(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in NAMED_SETTINGS}
        given |= {name: str(value) for name, value in given.items() if isinstance(value, Path)}
        if self.relabel is not None:
            given["relabel"] = {str(old): str(new) for old, new in dict(self.relabel).items()}
        defaults = Settings().model_dump()
        return {name: value for name, value in given.items() if value != defaults[name]}
