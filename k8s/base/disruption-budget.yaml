apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: unmask
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: unmask }
