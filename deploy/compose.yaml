# VERSIONS="$PWD/serving" docker compose -f deploy/compose.yaml up
services:
  ssvae:
    image: tensorflow/serving
    entrypoint: tensorflow_model_server
    command:
      - --rest_api_port=8501
      - --port=8500
      - --model_name=ssvae
      - --model_base_path=/versions
      - --enable_batching
      - --batching_parameters_file=/batching.config
      - --monitoring_config_file=/monitoring.config
    # TF Serving has no authentication, so these stay on loopback.
    ports:
      - 127.0.0.1:8501:8501
      - 127.0.0.1:8500:8500
    volumes:
      - ${VERSIONS:?the full path of a folder that ssvae export wrote}:/versions:ro
      - ../ssvae/serving/batching.config:/batching.config:ro
      - ../ssvae/serving/monitoring.config:/monitoring.config:ro
    init: true
    restart: unless-stopped
