apiVersion: apps/v1
kind: Deployment
metadata:
  name: lookfirst
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: lookfirst}
      containers:
        - name: lookfirst
          image: lookfirst
          args: [serve, --config, /etc/lookfirst/lookfirst.toml]
          # LOOKFIRST_DATABASE__URL, LOOKFIRST_ACCESS__COOKIE_SECRET, LOOKFIRST_AUTH__ADMIN_PASSWORD
          # and LOOKFIRST_AUTH__METRICS_KEY
          envFrom:
            - secretRef: {name: lookfirst}
          ports:
            - {name: dns, containerPort: 5335, protocol: UDP}
            - {name: dns-tcp, containerPort: 5335}
            - {name: doh, containerPort: 8053}
            - {name: web, containerPort: 8054}
          startupProbe:
            httpGet: {path: /health/live, port: web}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health/live, port: web}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/ready, port: web}
            periodSeconds: 2
            timeoutSeconds: 3
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # Compiling lists and converting pages need room for a moment.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/lookfirst, readOnly: true}
            - {name: state, mountPath: /var/lib/lookfirst}
            - {name: run, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: lookfirst}
        - name: state
          emptyDir: {sizeLimit: 2Gi}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 128Mi}
