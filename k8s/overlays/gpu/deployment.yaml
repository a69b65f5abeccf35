apiVersion: apps/v1
kind: Deployment
metadata:
  name: unmask
spec:
  # A surge would need a spare GPU.
  strategy:
    rollingUpdate: { maxUnavailable: 1, maxSurge: 0 }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: unmask
          # Estimates. A worker's Python fills one core before it fills a GPU, so the autoscaler's CPU target still applies.
          resources:
            requests: { cpu: "1", memory: 3Gi }
            limits: { cpu: "2", memory: 6Gi, nvidia.com/gpu: 1 }
