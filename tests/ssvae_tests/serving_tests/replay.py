"""Loads SavedModels as TF Serving does, with nothing of this project, and answers requests.

    python replay.py FOLDER...

It replays each one's warm-up requests, and prints its answers to the texts on standard input.
"""

import json
import sys

import tensorflow as tf
import tensorflow_text  # noqa: F401
from tensorflow_serving.apis import prediction_log_pb2


def replay(folder, texts):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def

        def run(name, inputs):
            signature = signatures[name]
            feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
            return session.run({key: out.name for key, out in signature.outputs.items()}, feeds)

        warmed = []
        path = f"{folder}/assets.extra/tf_serving_warmup_requests"
        for record in tf.compat.v1.io.tf_record_iterator(path):
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            warmed.append(request.model_spec.signature_name)
            run(warmed[-1], {key: tf.make_ndarray(each) for key, each in request.inputs.items()})
        outputs = run("serving_default", {"text": texts})
    return {"warmed": warmed, **{key: value.tolist() for key, value in outputs.items()}}


if __name__ == "__main__":
    sys.modules["ssvae"] = sys.modules["keras_models"] = None
    texts = json.load(sys.stdin)
    print(json.dumps([replay(folder, texts) for folder in sys.argv[1:]], default=bytes.decode))
