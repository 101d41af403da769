"""What cleaning gains on requests as they come in mail, and what it changes in the other sets.

`mail` dresses HWU64's requests in several ways. `sets` counts the texts that change, and compares
the error with --raw-text on training rows that were set aside.
"""

import argparse
import base64
import random
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from statistics import mean

from benchmarks.tasks import load_task
from ssvae.data.examples import DataSummary, Example
from ssvae.evaluation.scoring import evaluate
from ssvae.features.cleaning.learning import learn_cleaner
from ssvae.features.encoder import pins
from ssvae.models.model import Model
from ssvae.settings.presets import make_settings
from ssvae.training.preparing import prepare
from ssvae.training.routine import train_on_examples

CLASSES, LABELED, UNLABELED, TESTED = 20, 5, 10, 10  # the last three for each class
_STYLE = " ".join(f"p.Style{each} {{margin:0cm; font-family:Calibri;}}" for each in range(12))
_WARNING = (
    "CAUTION: This email originated from outside of the organization. Do not click links or open "
    "attachments unless you recognize the sender and know the content is safe."
)
_FOOTER = (
    "This email is confidential and intended solely for the addressee. If you have received it in "
    "error, please notify the sender and delete it."
)
# No pattern knows this one, so only a model that has seen it can drop it.
_OWN_WORDING = (
    "Acme Support is open from Monday to Friday. Our new newsletter has news, music and recipes, "
    "and you can sign up for it in your calendar or on our web site."
)

# From a request, and another that it might quote.
DRESS: dict[str, Callable[[str, str], str]] = {
    "plain": lambda text, _: text,
    "HTML": lambda text, _: (
        f"<html><head><style><!-- {_STYLE} --></style></head><body><p>{text}</p></body></html>"
    ),
    "a warning and a legal footer": lambda text, _: f"{_WARNING}\n\n{text}\n\n{_FOOTER}",
    "a company's own footer": lambda text, _: f"{text}\n\n{_OWN_WORDING}",
    "a signature and a quoted reply": lambda text, old: (
        f"{text}\n\nKind regards,\nAnn Lee\n\nFrom: Help\nSent: 3 March 2025 10:15\nTo: Ann Lee\n"
        f"Subject: Your request\n\n{old}"
    ),
    "an attachment": lambda text, old: f"{text}\n{base64.encodebytes(50 * old.encode()).decode()}",
}


def fit(rows: list[Example], encoder: str, raw_text: bool) -> Model:
    settings = make_settings({"encoder": encoder, "raw_text": raw_text})
    return train_on_examples(rows, prepare(settings, DataSummary.of(row.label for row in rows)))


def error(model: Model, rows: list[Example]) -> float:
    return 100 * evaluate(model, rows)["error"]


def mail(args: argparse.Namespace) -> None:
    chance, rows = random.Random(args.seeds[0]), load_task(args.data, "hwu-all", 0).train
    by_class = [list(own) for _, own in groupby(sorted(rows, key=_label), _label)]
    drawn = [
        chance.sample(own, LABELED + UNLABELED + TESTED) for own in chance.sample(by_class, CLASSES)
    ]
    train = [row for own in drawn for row in own[:LABELED]]
    train += [Example(row.text, None) for own in drawn for row in own[LABELED:-TESTED]]
    test = [row for own in drawn for row in own[-TESTED:]]
    others = sorted({row.text for row in rows} - {row.text for own in drawn for row in own})
    on_plain = fit(train, pins.MINILM, False)
    print("| the requests come with | `--raw-text` | default | default, trained on plain ones |")
    print("| --- | ---: | ---: | ---: |")
    for name, dress in DRESS.items():
        own, asked = (
            [row._replace(text=dress(row.text, chance.choice(others))) for row in part]
            for part in (train, test)
        )
        models = fit(own, pins.MINILM, True), fit(own, pins.MINILM, False), on_plain
        print(f"| {name} |", *(f"{error(each, asked):.1f} |" for each in models), flush=True)


def sets(args: argparse.Namespace) -> None:
    print("| task | texts changed, % | `--raw-text` | default |\n| --- | ---: | ---: | ---: |")
    for name in args.tasks:
        shares, errors = [], []
        for seed in args.seeds:
            rows = load_task(args.data, name, seed).train
            known = load_task(args.data, f"{name.rsplit('-', 1)[0]}-all", 0).train
            truth = {row.text: row.label for row in known}
            pool = [row for row in rows if row.label is None and truth[row.text] is not None]
            aside = min(args.rows, len(pool) // 2)
            held = [Example(row.text, truth[row.text]) for row in pool[:aside]]
            train = [row for row in rows if row.label is not None] + pool[aside:][: args.rows]
            cleaner = learn_cleaner(train)
            shares.append(100 * mean(cleaner.clean(row.text) != row.text for row in train + held))
            if shares[-1] >= args.min_changed:
                errors.append([error(fit(train, args.encoder, raw), held) for raw in (True, False)])
        cells = [f"{mean(each):.1f}" for each in zip(*errors, strict=True)] or ["", ""]
        print(f"| `{name}` | {mean(shares):.1f} | {' | '.join(cells)} |", flush=True)


def _label(row: Example) -> str:
    return str(row.label)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cleaning", description=__doc__)
    add = parser.add_argument
    add("data", metavar="DATA", type=Path)
    add("table", choices=["mail", "sets"])
    add("tasks", metavar="TASK", nargs="*", help="for sets, such as 20news-400")
    add("--seeds", type=int, nargs="+", default=[0])
    add("--encoder", default="none", help="for sets")
    add("--rows", type=int, default=2000, help="unlabelled, and as many set aside")
    add("--min-changed", type=float, default=1, help="train only if this many per cent change")
    args = parser.parse_args(argv)
    {"mail": mail, "sets": sets}[args.table](args)


if __name__ == "__main__":
    main()
