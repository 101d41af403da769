"""The ops that TF Serving has on a CPU: most of TensorFlow's own, and some of its Text's."""

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

NEED_PYTHON = {"PyFunc", "PyFuncStateless", "EagerPyFunc"}
NEED_A_GPU = {name for name in dir(tf.raw_ops) if name.startswith("Cudnn")}
# From tensorflow-text's `ops_lib`. Old servers lack its newer ops, such as FastBertNormalize.
TEXT_OPS = {
    "CaseFoldUTF8",
    "NormalizeUTF8",
    "TFText>WhitespaceTokenizeWithOffsetsV2",
    "WordpieceTokenizeWithOffsets",
}
LINKED = set(dir(tf.raw_ops)) - NEED_PYTHON - NEED_A_GPU | TEXT_OPS


def unlinked_ops(folder):
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    graph = saved.meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    return {node.op for node in nodes} - LINKED
