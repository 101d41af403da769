# The image of every stage. Build it with a clone of ssvae as the context:
#   docker build --file THIS_FILE --tag IMAGE .
# Beam refuses workers whose Python or Beam is not the client's, so `compile` fills in its own.
ARG PYTHON
ARG BEAM
ARG DEBIAN
FROM apache/beam_python${PYTHON}_sdk:${BEAM} AS beam
FROM python:${PYTHON}-slim-${DEBIAN}

COPY requirements.txt /tmp/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && pip install --no-cache-dir --no-deps --requirement /tmp/requirements.txt \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /src/
COPY keras_models /src/keras_models
COPY ssvae /src/ssvae
COPY ssvae_tfx/__init__.py /src/ssvae_tfx/
COPY components /src/ssvae_tfx/components
COPY pipeline /src/ssvae_tfx/pipeline
RUN pip install --no-cache-dir --constraint /tmp/requirements.txt "/src[cuda]"
# This changes nothing if the client has the Beam of requirements.txt.
ARG BEAM
RUN pip install --no-cache-dir "apache-beam[gcp]==${BEAM}"

# Beam's workers on Dataflow, Flink or Spark start through this. The stages name their own command.
COPY --from=beam /opt/apache/beam /opt/apache/beam
ENTRYPOINT ["/opt/apache/beam/boot"]

# The second is where Kubernetes and Vertex AI mount the GPU's driver.
ENV TF_USE_LEGACY_KERAS=1 LD_LIBRARY_PATH=/usr/local/nvidia/lib64
