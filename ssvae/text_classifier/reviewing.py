"""The Python forms of the commands that review a fitted model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.files import check_writable_page, replacing
from ssvae.data.examples import label_names
from ssvae.data.python_input import Value, in_groups
from ssvae.evaluation.rule_setting import Evidence, Target, add_rule, remove_rule
from ssvae.models.abilities import Ability, require
from ssvae.text_classifier.fitted import Fitted


class Reviewing(Fitted):
    def evaluate(
        self,
        X: Iterable[str],
        y: Iterable[Any] | None = None,
        *,
        by: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
    ) -> dict[str, Any]:
        """Gives the figures of `ssvae evaluate`.

        Args:
            X: The texts.
            y: A label for each text, as in `fit`. Rows without one are left out.
            by: A value for each text, such as its channel, to give figures for.
            groups: Rows with the same value here count as one piece of evidence.

        Returns:
            What `ssvae evaluate --json` prints: `accuracy`, `macro_f1` and the others, each with
            its `_interval`, and a list of dictionaries for the `classes` and for `by`.

        Example:
            by_class = pandas.DataFrame(classifier.evaluate(test_texts, test_labels)["classes"])
        """
        from ssvae.evaluation.figures import evaluation_of

        names, values = self._label_names(), None
        examples = in_groups(names.examples(X, y), groups)
        if by is not None:
            rows = in_groups(examples, by, "by")
            values = [row.group or "" for row in rows if row.label is not None]
        found = evaluation_of(self._trained, examples, values, {})
        for each in found.get("classes", ()):
            each["label"] = names.values[each["label"]]
        return found

    def compare(
        self,
        new: "Reviewing",
        X: Iterable[str],
        y: Iterable[Any] | None = None,
        *,
        groups: Iterable[Any] | None = None,
    ) -> dict[str, Any]:
        """Tests whether another classifier is better than this one, on the same rows.

        Args:
            new: A fitted classifier. This one's classes take the names that its `relabel` gave.
            X: The texts. One that a classifier has learnt gets its held-out answer.
            y: A label for each text, as in `fit`. Rows without one are left out.
            groups: Rows with the same value here count as one piece of evidence.

        Returns:
            What `ssvae compare --json` prints: the `verdict` on `new`, its `gain`, the `p_value`,
            the `classes`, and the rows that `changed`.

        Example:
            is_better = old.compare(new, test_texts, test_labels)["verdict"] == "better"
        """
        from ssvae.evaluation.two_models import comparison_of

        if not isinstance(new, Reviewing):
            raise InputError("new must be a fitted TextClassifier; `load` opens a model folder")
        for each in (self, new):
            require(Ability.CLASSIFY, each._trained.abilities)
        names = new._label_names()
        examples = in_groups(names.examples(X, y), groups)
        found = comparison_of(self._trained, new._trained, examples, {})
        values = self._label_names().values | names.values

        def value_of(name: Any) -> Any:
            return list(map(value_of, name)) if isinstance(name, list) else values.get(name, name)

        for row in found["classes"]:
            row["label"] = value_of(row["label"])
        for row in found["changed"]:
            row |= {key: value_of(row[key]) for key in ("label", "old", "new")}
        return found

    def threshold(
        self,
        label: Value | None = None,
        X: Iterable[str] | None = None,
        y: Iterable[Any] | None = None,
        *,
        precision: float | None = None,
        recall: float | None = None,
    ) -> dict[str, Any]:
        """Adds a rule that abstains at a precision, or gives one class a precision or a recall.

        Args:
            label: The class. With none, `predict` gives None wherever it is not sure enough for
                its answers to have that `precision`. The same rule from before is replaced.
            X: Texts to choose the threshold by; by default, the rows that `fit` held out.
            y: Their labels.
            precision: The share of the answers, or of those that name the class, that must be
                right.
            recall: The share of the class's texts that must be given it. Give one of the two.

        Returns:
            What `ssvae threshold --json` prints: the threshold, whether it is promised, and its
            cost.

        Example:
            answered = classifier.threshold(precision=0.95)["answered"]
            recall = classifier.threshold("abuse", precision=0.9)["recall"]
        """
        trained = self._trained
        require(Ability.CLASSIFY, trained.abilities)
        target = Target.of(None if label is None else self._class_of(label), precision, recall)
        if X is None:
            evidence = Evidence.from_training(trained.scored, trained.record)
        else:
            examples = self._label_names().examples(X, y)
            evidence = Evidence.from_examples(trained, lambda: examples)
        result = add_rule(trained.rulebook, trained.classes, target, evidence)
        self._adopt(trained.with_rules(result.rulebook))
        self._decided |= {target.label}
        return result.as_json() | {"label": label}

    def reset_threshold(self, label: Value | None = None) -> None:
        """Removes a rule.

        Args:
            label: Its class; by default, every rule goes.

        Example:
            classifier.reset_threshold("abuse")
        """
        trained = self._trained
        if label is None:
            self._adopt(trained.with_rules({}))
            self._decided |= {None, *trained.classes}
            return
        name, evidence = (
            self._class_of(label),
            Evidence.from_training(trained.scored, trained.record),
        )
        self._adopt(
            trained.with_rules(remove_rule(trained.rulebook, trained.classes, name, evidence))
        )
        self._decided |= {name}

    def suggest(
        self,
        X: Iterable[str],
        y: Iterable[Any] | None = None,
        *,
        count: int = 100,
        label: Value | None = None,
    ) -> dict[str, list[dict[str, Any]]]:
        """Chooses the rows most worth labelling next.

        Args:
            X: The texts, labelled or not.
            y: A label for each, or None where it has none.
            count: How many rows to choose.
            label: A class to aim at.

        Returns:
            The `rows` to label, `suspects` among the labels, and `clusters` that may fit no class.
            Each `index` is a position in `X`.

        Example:
            chosen = [row["index"] for row in classifier.suggest(texts, labels, count=50)["rows"]]
        """
        from ssvae.suggesting.advice import advise

        require(Ability.CLASSIFY, self._trained.abilities)
        if count < 1:
            raise InputError("count must be at least 1")
        name = None if label is None else self._class_of(label)
        examples = self._label_names().examples(X, y)
        unlabeled = sum(row.label is None for row in examples)
        advice = advise(self._trained, enumerate(examples), unlabeled, count, name)
        return {
            "rows": [
                {
                    "index": each.key,
                    "text": each.text,
                    "guess": self._answer_of(each.guess),
                    "reason": each.reason,
                }
                for each in advice.suggestions
            ],
            "suspects": [
                {
                    "index": index,
                    "text": each.text,
                    "label": self._answer_of(list(label_names(examples[index].label))),
                    "guess": self._answer_of(each.guess),
                    "confidence": each.confidence,
                }
                for index, each in advice.suspects
            ],
            "clusters": [
                {"indices": each.keys, "name": each.name, "words": each.words}
                for each in advice.clusters
            ],
        }

    def monitor(self, X: Iterable[str], *, out: str | Path | None = None) -> dict[str, Any]:
        """Tells from unlabelled traffic whether the model has gone stale.

        Args:
            X: The texts.
            out: An HTML file to write a page with plots to.

        Returns:
            What `ssvae monitor --json` prints: `stale`, the share `out_of_scope`, the `classes`
            with their shares, and the `clusters` that may fit no class.

        Example:
            if (health := classifier.monitor(last_week))["stale"]:
                print([cluster["name"] for cluster in health["clusters"]])
        """
        from ssvae.monitoring.check import check
        from ssvae.report.clusters import health_page

        if out is not None:
            check_writable_page(Path(out), ())
        health = check(self._trained, self._texts(X))
        if out is not None:
            with replacing(Path(out)) as draft:
                draft.write_text(health_page(health), encoding="utf-8")
        found = health.as_json()
        for key, rows in (("label", found["classes"]), ("taken_for", found["clusters"])):
            for row in rows:
                row[key] = self._value_of(row[key])
        return found

    def explain(self, X: Iterable[str] | str, label: Value | None = None) -> list[dict[str, Any]]:
        """Says how far a class's log-odds fall without each word.

        Args:
            X: A text, or several.
            label: The class to explain; by default, each that the text is given.

        Returns:
            What `ssvae explain --json` prints: for each text and class, `text`, `label`,
            `probability` and `weights`.

        Example:
            weights = classifier.explain("My card was charged twice")[0]["weights"]
        """
        from ssvae.evaluation.explanations import explain

        require(Ability.EXPLAIN, self._trained.abilities)
        names = None if label is None else [self._class_of(label)]
        return [
            each.as_json(text) | {"label": self._value_of(each.label)}
            for text in self._texts([X] if isinstance(X, str) else X)
            for each in explain(self._trained, text, names)
        ]

    def report(
        self,
        X: Iterable[str] | None = None,
        y: Iterable[Any] | None = None,
        *,
        out: str | Path = "report.html",
    ) -> Path:
        """Writes an HTML page of how the model does.

        Args:
            X: Texts to report on; by default, the rows that `fit` held out.
            y: Their labels.
            out: The file to write.

        Returns:
            Its path.

        Example:
            classifier.report(test_texts, test_labels, out="report.html")
        """
        from ssvae.report import examples_report, training_report

        trained, path = self._trained, Path(out)
        check_writable_page(path, ())
        if X is None:
            page = trained.report or training_report(trained)
        else:
            page = examples_report(trained, self._label_names().examples(X, y))
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")
        return path

    # Notebooks ask for one or the other. scikit-learn's diagram shows only the arguments.

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_  # It is missing if the user has asked for plain text.
        return lambda: self._summary_html() + diagram()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] = self._summary_html() + bundle["text/html"]
        return bundle

    def _summary_html(self) -> str:
        if not hasattr(self, "trained_model_"):
            return ""
        from ssvae.report import summary_html

        return summary_html(self.trained_model_)
