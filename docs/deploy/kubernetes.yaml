# The image needs crashyard, llvm-symbolizer, and the libraries that your targets link.
# The secret `crashyard` sets CRASHYARD_SERVER, CRASHYARD_TOKEN and CRASHYARD_PRODUCT.
apiVersion: v1
kind: ConfigMap
metadata: { name: crashyard-folders }
data: { CRASHYARD_WORK: /tmp/work, CRASHYARD_SPOOL: /tmp/spool }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: crashyard-fuzz }
spec:
  replicas: 10
  selector: { matchLabels: { app: crashyard-fuzz } }
  template:
    metadata: { labels: { app: crashyard-fuzz } }
    spec:
      automountServiceAccountToken: false
      # The pod's own first process then reaps what a killed target leaves.
      shareProcessNamespace: true
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: RuntimeDefault } }
      volumes: [{ name: tmp, emptyDir: {} }]
      containers:
        - name: fuzz
          image: YOUR_IMAGE
          command: [crashyard, fuzz, --jobs, "2"]
          envFrom: [{ secretRef: { name: crashyard } }, { configMapRef: { name: crashyard-folders } }]
          resources: { requests: { cpu: "2", memory: 6Gi } }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: tmp, mountPath: /tmp }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: crashyard-worker }
spec:
  replicas: 2
  selector: { matchLabels: { app: crashyard-worker } }
  template:
    metadata: { labels: { app: crashyard-worker } }
    spec:
      automountServiceAccountToken: false
      # The pod's own first process then reaps what a killed target leaves.
      shareProcessNamespace: true
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: RuntimeDefault } }
      volumes: [{ name: tmp, emptyDir: {} }]
      containers:
        - name: worker
          image: YOUR_IMAGE
          command: [crashyard, worker]
          envFrom: [{ secretRef: { name: crashyard } }, { configMapRef: { name: crashyard-folders } }]
          resources: { requests: { cpu: "1", memory: 4Gi } }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: tmp, mountPath: /tmp }]
