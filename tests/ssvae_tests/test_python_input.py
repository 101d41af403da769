import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from ssvae import InputError
from ssvae.data.python_input import LabelNames, as_indicators, as_texts

TEXTS = ["café", "b", "c"]
TABLE = {"subject": ["café", None, "c"], "body": [None, "b", ""]}
BITS = [[1, 0, 0], [1, 0, 1], [0, 0, 0]]
SETS = [("0",), ("0", "2"), ()]


def labels(y, X=TEXTS, known=(), unlabeled_value=None):
    examples = LabelNames({name: name for name in known}, unlabeled_value).examples(X, y)
    assert [row.text for row in examples] == TEXTS
    return [row.label for row in examples]


def test_columns_and_tables():
    columns = tuple(TEXTS), iter(TEXTS), np.array(TEXTS), pa.array(TEXTS), pa.chunked_array([TEXTS])
    for texts in (*columns, pd.DataFrame(TABLE), pa.table(TABLE), pa.table(TABLE).to_batches()[0]):
        assert as_texts(texts) == TEXTS
    assert labels(pa.array([["x", "y"], [], None])) == [("x", "y"), (), None]


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ({"Body": ["b"], "Subject": ["s"], "label": ["x"]}, ["Subject", "Body"]),
        ({"subject": ["s"], "body": ["b"], "priority": [2]}, ["subject", "body"]),
        ({"id": ["T1"], "subject": ["s"], "body": ["b"]}, ["subject", "body"]),
        ({"product": ["p"], "subject": ["s"], "body": ["b"]}, ["product", "subject", "body"]),
        ({"review": ["r"], "stars": [5]}, ["review"]),
    ],
)
def test_the_columns_of_the_first_table_are_picked_from_later_ones(table, columns):
    names, text = LabelNames({}, None), "\n".join(table[name][0] for name in columns)
    assert names.examples(pd.DataFrame(table), ["x"])[0].text == text
    assert names.text_columns == columns
    wider = pd.DataFrame({"text": ["no"]} | {name.upper(): table[name] for name in reversed(table)})
    assert names.examples(wider, ["x"])[0].text == text
    assert as_texts(["as one string"], "X", columns) == ["as one string"]
    with pytest.raises(InputError, match="the model reads"):
        names.examples(pd.DataFrame(table).drop(columns=columns[-1]), ["x"])


def test_a_series_names_its_column():
    names, frame = LabelNames({}, None), pd.DataFrame({"note": ["n"], "text": ["t"]})
    names.examples(frame["note"], ["x"])
    assert as_texts(frame, "X", names.text_columns) == ["n"]


def test_missing_values():
    assert as_texts(pd.Series([None, np.nan, pd.NA, pd.NaT])) == [""] * 4
    assert labels(pd.Series([np.nan, pd.NA, " "])) == [None] * 3


def test_polars():
    import polars as pl

    assert labels(pl.Series([1, None, 2]), pl.DataFrame(TABLE)) == ["1", None, "2"]
    assert labels(pl.Series([["x"], [], None]), pl.Series(TEXTS)) == [("x",), (), None]
    assert labels(pl.DataFrame({"x": [1, 0, 1], "y": [1, 0, 0]})) == [("x", "y"), (), ("x",)]
    with pytest.raises(InputError, match="LazyFrame"):
        as_texts(pl.DataFrame(TABLE).lazy())


def test_hugging_face_datasets():
    import datasets

    dataset = datasets.Dataset.from_dict({"idx": range(3), "sentence": TEXTS, "label": [1, -1, 0]})
    dataset = dataset.cast_column("label", datasets.ClassLabel(names=["x", "y"]))
    for each in (dataset, dataset.with_format("numpy"), dataset.to_iterable_dataset()):
        assert labels(None, each) == ["1", None, "0"]
    assert labels(None, dataset, known="xy") == ["y", None, "x"]
    assert labels(dataset["label"], dataset["sentence"], unlabeled_value=-1) == ["1", None, "0"]
    with pytest.raises(InputError, match="DatasetDict"):
        as_texts(datasets.DatasetDict(train=dataset))


def test_tensors_and_tf_data():
    tf = pytest.importorskip("tensorflow")
    slices, texts = tf.data.Dataset.from_tensor_slices, tf.constant(TEXTS)
    for each in (
        texts,
        texts[:, None],
        list(texts),
        slices(texts),
        slices(texts[:, None]).batch(2),
    ):
        assert as_texts(each) == TEXTS
    assert labels(tf.constant(BITS)) == labels(slices(BITS).batch(2)) == SETS
    assert labels(tf.ragged.constant([["x"], ["x", "y"], []])) == [("x",), ("x", "y"), ()]
    assert labels(None, slices((texts, BITS))) == SETS
    assert labels(None, slices({"label": [7, 8, 7], "text": texts}).batch(2)) == ["7", "8", "7"]
    pairs = LabelNames({}, None).examples(slices((texts, texts)).shuffle(3).batch(2), None)
    assert sorted(row[:2] for row in pairs) == [(text, text) for text in sorted(TEXTS)]
    for bad, cause in [
        (slices(texts).repeat(), "never ends"),
        (slices((texts, texts, texts)), "not of texts"),
        (tf.constant([1.5]), "of type float"),
        (tf.constant("a"), "0 dimensions"),
    ]:
        with pytest.raises(InputError, match=cause):
            as_texts(bad)


@pytest.mark.parametrize("kind", [list, np.array, sparse.csr_matrix, lambda y: np.array(y, bool)])
def test_an_indicator_matrix_goes_in_and_comes_back(kind):
    names = LabelNames({}, None)
    assert [row.label for row in names.examples(TEXTS, kind(BITS))] == SETS
    chosen = np.array(BITS, bool)[:, [0, 2]]
    assert as_indicators(chosen, ["0", "2"], names.indicator_columns).tolist() == BITS


def test_indicators_take_a_tables_names_or_the_models():
    assert labels(pd.DataFrame(BITS, columns=list("xyz"))) == [("x",), ("x", "z"), ()]
    assert labels(BITS, known="zyx") == [("x",), ("x", "z"), ()]
    assert labels([[1, 0], [-1, -1], None], unlabeled_value=-1) == [("0",), None, None]
    with pytest.raises(InputError, match="3 columns, but the model has 2"):
        labels(BITS, known="xy")
    with pytest.raises(InputError, match="row 1"):
        labels(np.array([[0, 1], [2, 0], [1, 1]]))


@pytest.mark.parametrize("texts", ["abc", {"a": "b"}, 7, [object()], [b"a"]])
def test_any_other_type_is_refused_by_name(texts):
    name = type(texts[0] if isinstance(texts, list) else texts).__name__
    with pytest.raises(InputError, match=f"of type {name}"):
        as_texts(texts)


def test_a_set_is_refused_only_where_its_order_would_matter():
    names = LabelNames({}, None)
    assert as_texts({"a"}) == [row.text for row in names.examples({"a"}, None)] == ["a"]
    for X, y in (({"a"}, ["x"]), (["a"], {"x"})):
        with pytest.raises(InputError, match="of type set"):
            names.examples(X, y)
