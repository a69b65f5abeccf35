apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: unmask
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: unmask }
  endpoints:
    - { port: metrics, interval: 15s }
