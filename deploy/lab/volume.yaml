apiVersion: v1
kind: PersistentVolume
metadata:
  name: results
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 20Gi}
  hostPath: {path: /WORK/volume}
