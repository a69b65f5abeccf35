apiVersion: batch/v1
kind: Job
metadata:
  name: unmask-training
spec:
  backoffLimit: 3
  # An eviction or a preemption is no fault of the run, so it does not count against that limit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget }]
  template:
    metadata:
      labels: { app.kubernetes.io/name: unmask-training }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: train
          image: unmask
          # With --resume, a pod that was evicted goes on from its checkpoint.
          args: [train, /data, --out, /models/current, --resume]
          env:
            - { name: HF_HOME, value: /models/.downloads }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data, readOnly: true }
            - { name: models, mountPath: /models }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: unmask-data, readOnly: true } }
        - { name: models, persistentVolumeClaim: { claimName: unmask-models } }
        - { name: scratch, emptyDir: {} }
