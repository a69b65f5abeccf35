# Trains on the files of the claim unmask-data, which you provide, and writes the model to the claim unmask-models.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unmask
resources: [models-claim.yaml, job.yaml]
images:
  - { name: unmask, newName: unmask, newTag: train }
