apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: unmask-archive
spec:
  # With --resume, a retry goes on from the shards that exist. --workers is the workers' cores together.
  entrypoint: python -m unmask classify /archive/posts --out /archive/verdicts --engine ray --workers 32 --resume --exit-zero
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: { num-cpus: "0", disable-usage-stats: "true" }
      template:
        spec:
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: ray
              image: unmask
              env:
                - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
              resources:
                requests: { cpu: "2", memory: 8Gi }
                limits: { cpu: "2", memory: 8Gi }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: archive, mountPath: /archive }
          volumes:
            - { name: archive, persistentVolumeClaim: { claimName: unmask-archive } }
    workerGroupSpecs:
      - groupName: cpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            automountServiceAccountToken: false
            securityContext:
              runAsNonRoot: true
              runAsUser: 10001
              fsGroup: 10001
              seccompProfile: { type: RuntimeDefault }
            containers:
              - name: ray
                image: unmask
                env:
                  - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
                resources:
                  requests: { cpu: "8", memory: 12Gi }
                  limits: { cpu: "8", memory: 12Gi }
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities: { drop: [ALL] }
                volumeMounts:
                  - { name: archive, mountPath: /archive }
            volumes:
              - { name: archive, persistentVolumeClaim: { claimName: unmask-archive } }
