"""Labels texts through TF Serving's gRPC API: python grpc_client.py HOST:PORT TEXT..."""

import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def predict(address: str, texts: list[str]) -> list[str]:
    request = predict_pb2.PredictRequest()
    request.model_spec.name = "ssvae"
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts))
    with grpc.insecure_channel(address) as channel:
        response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, 30)
    return [label.decode() for label in response.outputs["label"].string_val]


if __name__ == "__main__":
    print(*predict(sys.argv[1], sys.argv[2:]), sep="\n")
