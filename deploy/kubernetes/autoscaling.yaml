# Adds a worker for every 5,000 mails that could leave now. Each worker opens its own relay and
# database connections, so keep maxReplicaCount within what both allow.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: haru-worker
spec:
  scaleTargetRef:
    name: haru-worker
  minReplicaCount: 2 # never 0: workers also run the schedules
  maxReplicaCount: 6
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Every pod that reports the backlog reports all of it.
        query: max(sum by (instance) (haru_mail_backlog_ready))
        threshold: "5000"
