apiVersion: v1
kind: Service
metadata:
  name: unmask
  labels: { app.kubernetes.io/name: unmask }
spec:
  selector: { app.kubernetes.io/name: unmask }
  ports:
    - { name: http, port: 8000, targetPort: http }
    - { name: metrics, port: 9000, targetPort: metrics }
