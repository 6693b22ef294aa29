apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ include "agtsbx.labels" . }}
spec:
  # Headless, since a token is good for one pod only, and so each needs a name.
  clusterIP: None
  selector: {{ include "agtsbx.labels" . }}
  ports:
    - {name: http, port: 8000, targetPort: http}
