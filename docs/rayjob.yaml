# A sweep as a KubeRay job. Before `kubectl apply -f rayjob.yaml`:
#   - build an image with this package and its `cluster` and `s3` extras, and name it below;
#   - kubectl create configmap sweep --from-file=FOLDER   (sweep.toml, and any learner or small corpus)
#   - kubectl create secret generic sweep-s3 --from-env-file=FILE   (AWS_ACCESS_KEY_ID and the rest)
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  entrypoint: sweeps run /sweep/sweep.toml --store s3://BUCKET/results --address auto
  backoffLimit: 2 # a retry resumes from the store
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true # without it, the workers stay at `replicas`
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head's CPUs are the driver's
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: head
              image: &image IMAGE
              envFrom:
                - secretRef: { name: sweep-s3 } # workers never touch the store
              volumeMounts:
                - { name: sweep, mountPath: /sweep }
              resources:
                limits: { cpu: "2", memory: 8Gi }
          volumes:
            - name: sweep
              configMap: { name: sweep }
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 0
        maxReplicas: 64
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: { cpu: "16", memory: 16Gi }
