"""StatisticsGen, SchemaGen and ExampleValidator: the three stages of TF Data Validation."""

import tensorflow_data_validation as tfdv
from tfx import v1 as tfx

from ssvae_tfx.components.splits import EVAL


def make_statistics_gen(examples: tfx.types.BaseChannel) -> tfx.components.StatisticsGen:
    # Exact counts of distinct values would send every text through a shuffle.
    options = tfdv.StatsOptions(experimental_use_sketch_based_topk_uniques=True)
    return tfx.components.StatisticsGen(examples=examples, stats_options=options)


def make_schema_gen(statistics: tfx.types.BaseChannel) -> tfx.components.SchemaGen:
    # Without shapes every feature parses as a list, whether or not each row has one label.
    return tfx.components.SchemaGen(
        statistics=statistics, infer_feature_shape=False, exclude_splits=[EVAL]
    )


def make_example_validator(
    statistics: tfx.types.BaseChannel, schema: tfx.types.BaseChannel
) -> tfx.components.ExampleValidator:
    return tfx.components.ExampleValidator(statistics=statistics, schema=schema)
