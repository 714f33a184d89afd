# What the scheduler's and the worker's pods have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # Above HARU_SHUTDOWN_TIMEOUT (25s) and the scheduler's preStop, so that mail in flight is recorded.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: config
          configMap:
            name: haru
            items: # a line for each schedule and template
              - {key: haru.yaml, path: haru.yaml}
              - {key: purge.json, path: schedules/purge/config.json}
      containers:
        - name: haru
          image: haru
          env: # keeps the garbage of large attachments below the memory limit
            - {name: GOMEMLIMIT, value: 800MiB}
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: config, mountPath: /etc/haru, readOnly: true}
          startupProbe: # leaves five minutes for a migration
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
