# Build and push the image, name it below, edit haru.yaml, and then:
#
#   kubectl create secret generic haru --from-env-file=servers.env        # HARU_DATABASE_URL, HARU_REDIS_URL, SMTP_PASSWORD
#   kubectl create secret generic haru-tokens --from-env-file=tokens.env  # HARU_ADMIN_TOKEN, HARU_SEND_TOKEN
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

images:
  - name: haru
    newName: registry.example.com/haru
    newTag: dev

resources:
  - scheduler.yaml
  - worker.yaml
  # - autoscaling.yaml  # needs KEDA and Prometheus

# The map's name follows its content, so a changed file rolls the pods.
configMapGenerator:
  - name: haru
    files: [haru.yaml, purge.json]

patches:
  - path: pod.yaml
    target: {kind: Deployment}
