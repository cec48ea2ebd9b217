# Scales the workers on their consumer lag. It is taken from Prometheus, as KEDA's Kafka
# trigger would need its own copy of the survey's credentials, and a trigger for each group.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: skysieve-worker
spec:
  scaleTargetRef: { name: skysieve-worker }
  # Never zero: the workers report the lag, and relay notifications.
  minReplicaCount: 1
  # More than the input has partitions gain nothing.
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Alerts come in bursts, and every change moves partitions.
        scaleDown: { stabilizationWindowSeconds: 900 }
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # Two workers may report a partition while it moves.
        query: sum(max by (stream, topic, partition) (skysieve_lag_records))
        threshold: "10000" # records for each worker
