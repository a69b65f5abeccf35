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
          # Estimates. A worker's Python fills one core before it fills a GPU, so several share it, and the CPU target applies.
          env:
            - { name: UNMASK_WORKERS, value: "4" }
          resources:
            requests: { cpu: "4", memory: 8Gi }
            limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: 1 }
