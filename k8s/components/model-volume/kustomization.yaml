# Serves the folder `current` of the claim unmask-models, which k8s/training creates.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: unmask
      spec:
        template:
          spec:
            containers:
              - name: unmask
                env:
                  - { name: UNMASK_MODEL, value: /models/current }
                volumeMounts:
                  - { name: models, mountPath: /models, readOnly: true }
            volumes:
              - name: models
                persistentVolumeClaim: { claimName: unmask-models, readOnly: true }
