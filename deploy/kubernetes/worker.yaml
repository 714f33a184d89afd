apiVersion: apps/v1
kind: Deployment
metadata:
  name: haru-worker
spec:
  replicas: 2 # remove this line when autoscaling.yaml is in use
  selector:
    matchLabels: {app: haru-worker}
  template:
    metadata:
      labels: {app: haru-worker}
    spec: # pod.yaml adds the rest
      containers:
        - name: haru
          command: [worker]
          envFrom:
            - secretRef: {name: haru}
