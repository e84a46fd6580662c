# The Dask half of a farm, for Dask's Kubernetes operator. docs/farm.md has the steps.
#
# It expects the secret `stereoroto`, a claim `films` that holds the footage and the stores, and your own registry in
# the image's name.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: stereoroto
spec:
  scheduler:
    spec:
      # No fsGroup: at each start it would change the group and the mode of every file in the claim.
      securityContext: &user {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      containers:
        - name: scheduler
          image: &image stereoroto:local
          args: [serve, scheduler, --host=0.0.0.0, --port=8786, --http-port=8787]
          env: &environment
            - {name: STEREOROTO_SECRETS, value: /secrets}
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          readinessProbe:
            tcpSocket: {port: tcp-comm}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          volumeMounts:
            - &secrets-mount {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - &secrets {name: secrets, secret: {secretName: stereoroto, defaultMode: 0444}}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: stereoroto
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
        # To scale down, the operator must be answered here. It is refused, and so removes the newest workers.
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard}
  worker:
    replicas: 16
    spec:
      securityContext: *user
      containers:
        - name: worker
          image: *image
          # The address is spelt out because the one that the operator provides is tcp://.
          args: [serve, worker, "tls://stereoroto-scheduler:8786", --workers=1]
          env: *environment
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 6Gi}
          volumeMounts:
            - *secrets-mount
            - {name: films, mountPath: /films}
      volumes:
        - *secrets
        - {name: films, persistentVolumeClaim: {claimName: films}}
