apiVersion: apps/v1
kind: Deployment
metadata:
  name: unmask
  labels: { app.kubernetes.io/name: unmask }
spec:
  # No replicas: the autoscaler owns that number.
  selector:
    matchLabels: { app.kubernetes.io/name: unmask }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: unmask }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain delay (10 s), the time to send a request (10 s) and its deadline (30 s), with some to spare.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: unmask }
      containers:
        - name: unmask
          image: unmask
          ports:
            - { name: http, containerPort: 8000 }
            - { name: metrics, containerPort: 9000 }
          env:
            - { name: UNMASK_METRICS_PORT, value: "9000" }
            - { name: UNMASK_DRAIN_DELAY_SECONDS, value: "10" }
            - { name: UNMASK_POLICY, value: /etc/unmask/policy.toml }
            - name: UNMASK_API_KEY
              valueFrom:
                secretKeyRef: { name: unmask-keys, key: keys }
          # From docs/performance.md. The CPU limit also sets the number of encoder threads.
          resources:
            requests: { cpu: "2", memory: 450Mi }
            limits: { cpu: "2", memory: 960Mi }
          startupProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/unmask, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: policy
          configMap: { name: unmask-policy }
        # Several workers add up their metrics here.
        - name: scratch
          emptyDir: { sizeLimit: 64Mi }
