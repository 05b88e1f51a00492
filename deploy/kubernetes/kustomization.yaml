# Edit the image below and scenario.yaml, then: kubectl apply -k deploy/kubernetes
# That starts the Job once and schedules the CronJob; drop the one you do not want.
resources:
  - volume.yaml
  - job.yaml
  - cronjob.yaml
images:
  - name: loadgen
    newName: registry.example.com/loadgen
    newTag: latest
configMapGenerator:
  - name: loadgen
    files: [scenario.yaml, shard.sh]
