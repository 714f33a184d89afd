apiVersion: apps/v1
kind: Deployment
metadata:
  name: haru-scheduler
spec:
  replicas: 2 # all equal; there is no leader
  selector:
    matchLabels: {app: haru-scheduler}
  template:
    metadata:
      labels: {app: haru-scheduler}
    spec: # pod.yaml adds the rest
      containers:
        - name: haru
          command: [scheduler]
          envFrom:
            - secretRef: {name: haru}
            - secretRef: {name: haru-tokens}
          env:
            - {name: HARU_PUBLIC_ADDR, value: ":8081"}
          ports:
            - {name: public, containerPort: 8081}
          lifecycle:
            preStop: # until the Services have dropped the pod; needs Kubernetes 1.30
              sleep: {seconds: 5}
---
# The dashboard and the APIs. Keep it inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: haru
spec:
  selector: {app: haru-scheduler}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# Unsubscribe links and webhooks only. Point the Ingress for public_url here.
apiVersion: v1
kind: Service
metadata:
  name: haru-public
spec:
  selector: {app: haru-scheduler}
  ports:
    - {name: http, port: 80, targetPort: public}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: haru-scheduler
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: haru-scheduler}
