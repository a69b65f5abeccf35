apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: unmask
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: unmask }
  # No egress rule: the service calls nothing.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: http }]
      from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { unmask-client: "true" }
    - ports: [{ port: metrics }]
      from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
