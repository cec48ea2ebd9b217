apiVersion: apps/v1
kind: Deployment
metadata:
  name: skysieve-worker
spec:
  # No replicas: scaling.yaml sets them.
  selector:
    matchLabels: { app.kubernetes.io/name: skysieve, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: skysieve, app.kubernetes.io/component: worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8081" }
    spec:
      automountServiceAccountToken: false
      # Or a Service's name would add variables that look like our settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: skysieve
          args: [worker]
          envFrom:
            - configMapRef: { name: skysieve }
            - secretRef: { name: skysieve }
          ports:
            - { name: http, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart does not mend an outage of Kafka or NATS.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: data, mountPath: /var/lib/skysieve }
            - { name: tls, mountPath: /etc/skysieve/tls, readOnly: true }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: data, emptyDir: {} }
        - { name: tls, secret: { secretName: skysieve-tls, optional: true } }
