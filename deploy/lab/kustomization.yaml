# deploy/kubernetes on a lab of one small node with no pod network.
resources:
  - ../kubernetes
  - volume.yaml
images:
  - name: registry.example.com/loadgen
    newName: lab.invalid/loadgen
    newTag: "1"
configMapGenerator:
  - name: loadgen
    behavior: merge
    files: [scenario.yaml]
patches:
  - target: {kind: Job}
    patch: |
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
      - {op: remove, path: /spec/template/spec/containers/0/resources}
  - target: {kind: CronJob}
    patch: |
      - {op: add, path: /spec/jobTemplate/spec/template/spec/hostNetwork, value: true}
      - {op: remove, path: /spec/jobTemplate/spec/template/spec/containers/0/resources}
      - {op: add, path: /spec/suspend, value: true}
