# One run in three shards. The first pod's log ends with the merged table.
apiVersion: batch/v1
kind: Job
metadata:
  name: loadgen
spec:
  completionMode: Indexed
  # These two and the first argument below are the number of shards. With less
  # parallelism, the first shards would wait in vain for the last.
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 0 # a shard cannot rejoin, and the others stop by themselves
  activeDeadlineSeconds: 7200
  template:
    metadata:
      labels: {app: loadgen}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: loadgen}
      containers:
        - name: shard
          image: loadgen
          command: [sh, /config/shard.sh, "3", "/results/runs/$(RUN)"]
          env:
            - name: RUN
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: loadgen, key: api-key, optional: true}
          resources:
            # No CPU limit: throttling would stall the client and void its levels.
            requests: {cpu: "2", memory: 512Mi}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: results, mountPath: /results}
      volumes:
        - name: config
          configMap: {name: loadgen}
        - name: results
          persistentVolumeClaim: {claimName: loadgen-results}
