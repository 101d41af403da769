"""The few fields of SentencePiece's model file that a unigram tokeniser needs."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory, text_format

UNKNOWN, CONTROL = 2, 3
UNIGRAM = 1

# The numbers are those of the file format. No dependency of ours ships its generated classes.
_SCHEMA = """
name: "ssvae/sentencepiece.proto"  package: "ssvae"
message_type {
  name: "Piece"
  field { name: "text" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
  field { name: "score" number: 2 type: TYPE_FLOAT label: LABEL_OPTIONAL }
  field { name: "kind" number: 3 type: TYPE_INT32 label: LABEL_OPTIONAL default_value: "1" }
}
message_type {
  name: "Trainer"
  field { name: "kind" number: 3 type: TYPE_INT32 label: LABEL_OPTIONAL default_value: "1" }
}
message_type {
  name: "Normalizer"
  field { name: "character_map" number: 2 type: TYPE_BYTES label: LABEL_OPTIONAL }
}
message_type {
  name: "Model"
  field { name: "pieces" number: 1 type: TYPE_MESSAGE type_name: "Piece" label: LABEL_REPEATED }
  field { name: "trainer" number: 2 type: TYPE_MESSAGE type_name: "Trainer" label: LABEL_OPTIONAL }
  field {
    name: "normalizer" number: 3 type: TYPE_MESSAGE type_name: "Normalizer" label: LABEL_OPTIONAL
  }
}
"""


@cache
def model_class() -> Any:
    schema = text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([schema])["ssvae.Model"]
