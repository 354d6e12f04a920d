{{- if .Values.dashboards.enabled }}
{{- $defaultPage := "http://localhost:9464" }}
{{- $page := include "riskwarden.page" . }}
{{- range $path, $content := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "riskwarden.name" $ }}-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Values.dashboards.namespace | default $.Release.Namespace | quote }}
  labels: {{- include "riskwarden.labels" $ | nindent 4 }}
    {{- with $.Values.dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations: {{ toJson $.Values.dashboards.annotations }}
data:
  riskwarden-{{ base $path }}: | {{- toString $content | replace (quote $defaultPage) (toJson $page) | trim | nindent 4 }}
{{- end }}
{{- end }}
