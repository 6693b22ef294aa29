{{- if and (gt (int .Values.replicas) 1) (not .Values.independentReplicas) }}
{{- fail "replicas share no tokens, scores, quotas or audit chain; set independentReplicas=true if separate servers are meant" }}
{{- end }}
{{- $native := eq .Values.backend "native" }}
{{- if and $native (semverCompare "<1.33.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "backend=native needs Kubernetes 1.33 for user namespaces; backend=landlock does not, and is weaker" }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ include "agtsbx.labels" . }}
spec:
  serviceName: {{ quote .Release.Name }}
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{ include "agtsbx.labels" . }}
  template:
    metadata:
      labels: {{ include "agtsbx.labels" . }}
      {{- /* The checksum restarts the server when its configuration changes. */}}
      annotations: {{ merge (dict "checksum/config" (toYaml .Values.config | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      {{- if $native }}
      hostUsers: false
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 10 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each start would open the state's files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agtsbx
          image: {{ quote .Values.image }}
          command: [agtsbx, serve]
          args:
            - --host=0.0.0.0
            - --port=8000
            - --backend={{ .Values.backend }}
            - --workspace-mode=none
            - --drain-timeout={{ .Values.drainSeconds }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          # As variables, so that `kubectl exec` has them too.
          env:
            - {name: AGTSBX_STATE_DIR, value: /var/lib/agtsbx/state}
            - {name: AGTSBX_LOG_DIR, value: /var/lib/agtsbx/log}
            - {name: AGTSBX_CONFIG, value: /etc/agtsbx/config.yaml}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, since a restart ends every run.
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            {{- if $native }}
            procMount: Unmasked
            seccompProfile: {{ toJson .Values.native.seccompProfile }}
            appArmorProfile: {{ toJson .Values.native.appArmorProfile }}
            {{- end }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/agtsbx}
            - {name: config, mountPath: /etc/agtsbx, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: {{ quote .Release.Name }}}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.storage.size }}}
