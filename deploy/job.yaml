# An MPI job of 4 ranks as a Kubernetes Indexed Job, one rank in each pod. It needs neither gorun
# nor ssh in the image. See docs/clusters.md.
#
#   kubectl create secret generic hello --from-literal=key="$(openssl rand -hex 32)"
#   kubectl apply -f deploy/job.yaml
#
# The headless Service gives pod 0 the name hello-0.hello.
apiVersion: v1
kind: Service
metadata:
  name: hello
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: hello
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hello
spec:
  completionMode: Indexed
  completions: 4 # keep these two and GORUN_SIZE equal
  parallelism: 4
  backoffLimit: 0 # a rank joins once, so a new pod could not take a failed one's place
  template:
    spec:
      subdomain: hello
      restartPolicy: Never
      containers:
        - name: rank
          image: example.com/hello:latest # any image that holds your program
          command: ["/hello"]
          env:
            - name: GORUN_RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: GORUN_SIZE
              value: "4"
            - name: GORUN_SEED
              value: hello-0.hello:7946
            - name: GORUN_KEY
              valueFrom:
                secretKeyRef:
                  name: hello
                  key: key
