"""Lists the top words of each of an NVDM's latent units. With DATA, scores their coherence."""

import argparse
import json
from statistics import fmean
from typing import Any

from ssvae.cli import options
from ssvae.cli.model_input import open_data_for_model
from ssvae.cli.noise import divert_noise
from ssvae.models.abilities import Ability
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import read_manifest

HELP = "list a model's topics (NVDM)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_argument(parser)
    options.add_data_arguments(parser, nargs="*")
    parser.add_argument(
        "--words", metavar="N", type=options.at_least(2), default=10, help="default: 10"
    )
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    read_manifest(args.model, Ability.SHOW_TOPICS)
    data = open_data_for_model(args, labeled=False) if args.data else None
    with divert_noise():
        model = load_model(args.model)
        words = model.topic_words(args.words)
        topics: list[dict[str, Any]] = [{"words": top} for top in words]
        report: dict[str, Any] = {"topics": topics}
        if data:
            from ssvae.evaluation.coherence import npmi_coherence
            from ssvae.features.tokenizer import split_documents

            texts = (row.text for row in data.examples())
            scores = npmi_coherence(
                words, split_documents(map(model.cleaner.clean, texts), model.tokenizer.version)
            )
            report["npmi"] = fmean(scores)
            for topic, score in zip(topics, scores, strict=True):
                topic["npmi"] = score
    if args.json:
        print(json.dumps(report, ensure_ascii=False))
        return
    for number, topic in enumerate(topics):
        print(f"{number:3}", *([f"{topic['npmi']:6.3f}"] if data else []), "", *topic["words"])
    if data:
        print(f"mean NPMI coherence: {report['npmi']:.3f}")
