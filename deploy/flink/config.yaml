# For `make flink`. Flink's ports have no authentication, and by default listen on every address.
jobmanager:
  bind-host: 127.0.0.1
  rpc:
    address: 127.0.0.1
taskmanager:
  bind-host: 127.0.0.1
  host: 127.0.0.1
rest:
  bind-address: 127.0.0.1
  address: 127.0.0.1
