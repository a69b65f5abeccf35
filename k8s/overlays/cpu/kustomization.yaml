apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unmask
resources: [../../base]
# Set newName to where you pushed the image.
images:
  - { name: unmask, newName: unmask, newTag: cpu }
# components: [../../components/monitoring, ../../components/model-volume]
