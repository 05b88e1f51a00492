# Shards meet and keep their results here, so every node must be able to write it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: loadgen-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
