# An agent with a server of its own on the pod's loopback. Replace both images. It needs Kubernetes 1.33 and a
# namespace at the privileged Pod Security level. For the restricted level and weaker sandboxes, delete the
# lines marked "native" and change --backend to landlock.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  # Each replica would have a score, quotas and an audit chain of its own.
  replicas: 1
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      hostUsers: false # native
      automountServiceAccountToken: false
      # The server is stopped after the agent, so this covers both.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Only this container sees both the state and the token. `revoke` ends with 1 if there was none.
        - name: token
          image: agtsbx:0.1.0
          command:
            - sh
            - -ec
            - |
              agtsbx token revoke agent || [ $? = 1 ]
              umask 027
              agtsbx token create agent >/run/agtsbx/token
          env:
            - {name: AGTSBX_STATE_DIR, value: /var/lib/agtsbx/state}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/agtsbx}
            - {name: token, mountPath: /run/agtsbx}
        - name: agtsbx
          image: agtsbx:0.1.0
          restartPolicy: Always
          command: [agtsbx, serve]
          args: [--port=8000, --backend=native, --workspace-mode=none, --drain-timeout=25]
          env:
            - {name: AGTSBX_STATE_DIR, value: /var/lib/agtsbx/state}
            - {name: AGTSBX_LOG_DIR, value: /var/lib/agtsbx/log}
          # The kubelet's own requests would not reach the loopback.
          startupProbe:
            exec: {command: [curl, -fsS, --noproxy, "*", "http://127.0.0.1:8000/health"]}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            exec: {command: [curl, -fsS, --noproxy, "*", "http://127.0.0.1:8000/health"]}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked # native
            seccompProfile: {type: Unconfined} # native
            appArmorProfile: {type: Unconfined} # native
          volumeMounts:
            - {name: state, mountPath: /var/lib/agtsbx}
            - {name: tmp, mountPath: /tmp}
      containers:
        # It must not mount the state: with that it could set its own score.
        - name: agent
          image: your-agent:1
          env:
            - {name: SANDBOX_URL, value: "http://127.0.0.1:8000"}
            - {name: SANDBOX_TOKEN_FILE, value: /run/agtsbx/token}
          securityContext:
            runAsUser: 2000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /run/agtsbx, readOnly: true}
      volumes:
        - {name: token, emptyDir: {medium: Memory}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
