# Classifies the folder posts of the claim unmask-archive, which you provide, into its folder verdicts. It needs KubeRay's operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unmask
resources: [ray-job.yaml]
images:
  - { name: unmask, newName: unmask, newTag: ray }
