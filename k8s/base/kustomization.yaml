apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unmask
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - autoscaler.yaml
  - network-policy.yaml
# Its name ends in a hash of the file, so a changed policy rolls the pods.
configMapGenerator:
  - name: unmask-policy
    files: [policy.toml]
