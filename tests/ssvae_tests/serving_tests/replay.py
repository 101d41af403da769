"""Loads SavedModels as TF Serving does, with nothing of this project, and answers requests.

    python replay.py FOLDER...

It replays each one's warm-up requests, and prints its answers to the texts on standard input.
It also sends each input of each warm-up request nested, and prints the errors.
"""

import json
import sys

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401
from tensorflow.core.protobuf import config_pb2
from tensorflow_serving.apis import prediction_log_pb2


def replay(folder, texts, optimised):
    config = config_pb2.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = not optimised
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def

        def run(name, inputs):
            """Through the C++ session, as the server calls it: Python's `run` checks shapes."""
            feeds, fetches = signatures[name].inputs, dict(signatures[name].outputs)
            if name not in callables:
                options = config_pb2.CallableOptions(
                    feed=[feeds[key].name for key in sorted(feeds)],
                    fetch=[fetches[key].name for key in sorted(fetches)],
                )
                callables[name] = session._make_callable_from_options(options)
            outputs = callables[name](*(inputs[key] for key in sorted(feeds)))
            return dict(zip(sorted(fetches), outputs, strict=True))

        def error_of(name, inputs):
            try:
                run(name, inputs)
            except tf.errors.InvalidArgumentError as error:
                return error.message
            return None

        warmed, nested, callables = [], [], {}
        path = f"{folder}/assets.extra/tf_serving_warmup_requests"
        for record in tf.compat.v1.io.tf_record_iterator(path):
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            warmed.append(request.model_spec.signature_name)
            inputs = {key: tf.make_ndarray(each) for key, each in request.inputs.items()}
            run(warmed[-1], inputs)
            for key, value in inputs.items():
                nested.append(error_of(warmed[-1], inputs | {key: value[None].repeat(2, axis=1)}))
        outputs = run("serving_default", {"text": np.array(texts, object)})
        outputs |= run("embed", {"text": np.array(texts, object)})
        callables.clear()
    answers = {key: value.tolist() for key, value in outputs.items()}
    return {"warmed": warmed, "nested": nested, **answers}


if __name__ == "__main__":
    sys.modules["ssvae"] = sys.modules["keras_models"] = None
    texts = json.load(sys.stdin)
    # Grappler is slow, and one graph shows that it keeps the checks of shapes.
    answers = [replay(folder, texts, folder == sys.argv[1]) for folder in sys.argv[1:]]
    print(json.dumps(answers, default=bytes.decode))
