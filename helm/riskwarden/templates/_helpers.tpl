{{/* At most 44 characters, so that a CronJob's name fits with its suffix. */}}
{{- define "riskwarden.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{- define "riskwarden.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The component keeps the test and retraining pods out of the Service. */}}
{{- define "riskwarden.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: agent
{{- end }}

{{- define "riskwarden.job" -}}
{{- .Values.prometheusRule.job | default (printf "%s/%s" .Release.Namespace (include "riskwarden.name" .)) -}}
{{- end }}

{{- define "riskwarden.tokenSecret" -}}
name: {{ .Values.token.existingSecret | default (include "riskwarden.name" .) | quote }}
key: {{ .Values.token.key | quote }}
{{- end }}

{{/* The user's configuration, over what the chart knows better than a default. */}}
{{- define "riskwarden.config" -}}
{{- $host := eq .Values.ipFamily "IPv6" | ternary "[${POD_IP}]" "${POD_IP}" -}}
{{- $config := dict "http" (dict "advertise" (printf "http://%s:9464" $host)) -}}
{{- if and .Values.ingress.enabled (has "/" .Values.ingress.paths) -}}
{{- $scheme := empty .Values.ingress.tlsSecret | ternary "http" "https" -}}
{{- $_ := set $config.http "public_url" (printf "%s://%s" $scheme .Values.ingress.host) -}}
{{- end -}}
{{- if .Values.models.existingClaim -}}
{{- $_ := set $config "models" "/models" -}}
{{- end -}}
{{- mergeOverwrite $config .Values.config | toYaml -}}
{{- end }}

{{- define "riskwarden.page" -}}
{{- (include "riskwarden.config" . | fromYaml).http.public_url | default "http://localhost:9464" | trimSuffix "/" -}}
{{- end }}

{{- define "riskwarden.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{/* Takes (list ROOT IMAGE). Any container that reads the configuration needs all that it refers to. */}}
{{- define "riskwarden.container" -}}
{{- $image := last . -}}
{{- with first . -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext: {{ toJson .Values.securityContext }}
env:
  - name: POD_IP
    valueFrom:
      fieldRef: {fieldPath: status.podIP}
  - name: RISKWARDEN_TOKEN
    valueFrom:
      secretKeyRef: {{- include "riskwarden.tokenSecret" . | nindent 8 }}
  {{- range .Values.env }}
  - {{ toJson . }}
  {{- end }}
{{- with .Values.envSecrets }}
envFrom:
  {{- range . }}
  - secretRef: {name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "riskwarden.mounts" -}}
- {name: config, mountPath: /etc/riskwarden, readOnly: true}
- {name: tmp, mountPath: /tmp}
{{- range $index, $secret := .Values.fileSecrets }}
- {name: secret-{{ $index }}, mountPath: /var/run/riskwarden/{{ $secret }}, readOnly: true}
{{- end }}
{{- end }}

{{- define "riskwarden.volumes" -}}
- name: config
  configMap: {name: {{ include "riskwarden.name" . }}}
- name: tmp
  emptyDir: {}
{{- range $index, $secret := .Values.fileSecrets }}
- name: secret-{{ $index }}
  secret: {secretName: {{ quote $secret }}}
{{- end }}
{{- with .Values.models.existingClaim }}
- name: models
  persistentVolumeClaim: {claimName: {{ quote . }}}
{{- end }}
{{- end }}
