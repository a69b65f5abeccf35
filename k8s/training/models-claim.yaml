apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: unmask-models
spec:
  # Replicas on several nodes read it.
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
