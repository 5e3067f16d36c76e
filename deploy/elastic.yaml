# An elastic job: one pod that holds it open, and any number that join. docs/elastic.md explains it.
# The image holds gorun and the program. The claim is for a volume that all the pods can mount.
apiVersion: batch/v1
kind: Job
metadata:
  name: elastic
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: gorun
          image: my-program
          command: [gorun, -survive, -open, /shared/job, -np, "4", /elastic]
          volumeMounts: [{name: shared, mountPath: /shared}]
      volumes: [{name: shared, persistentVolumeClaim: {claimName: elastic}}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: elastic-joiners
spec:
  replicas: 3
  selector:
    matchLabels: {app: elastic-joiners}
  template:
    metadata:
      labels: {app: elastic-joiners}
    spec:
      containers:
        - name: gorun
          image: my-program
          command: [gorun, -join, /shared/job, -np, "4", /elastic]
          volumeMounts: [{name: shared, mountPath: /shared, readOnly: true}]
      volumes: [{name: shared, persistentVolumeClaim: {claimName: elastic}}]
