apiVersion: apps/v1
kind: Deployment
metadata:
  name: settlement-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: settlement, component: api }
  template:
    metadata:
      labels: { app: settlement, component: api }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # The pause below, then 30 seconds for requests under way.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # They would be named SETTLEMENT_API_..., like our settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: tmp, emptyDir: {} }
      containers:
        - name: api
          image: settlement
          args: [api, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - configMapRef: { name: settlement }
            - secretRef: { name: settlement }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          # Asks nothing of Postgres or Kafka: a restart would not bring them back.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # Keeps answering until the Service has stopped sending requests here.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: settlement-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: settlement, component: api }
---
apiVersion: v1
kind: Service
metadata:
  name: settlement-api
spec:
  selector: { app: settlement, component: api }
  ports:
    - { name: http, port: 80, targetPort: http }
