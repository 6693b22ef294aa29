{{- define "agtsbx.labels" -}}
{app.kubernetes.io/name: agtsbx, app.kubernetes.io/instance: {{ quote .Release.Name }}}
{{- end }}
