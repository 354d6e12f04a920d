{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
{{- $text := .Files.Get "rules.yaml" }}
{{- $page := $settings.pageUrl | default (include "riskwarden.page" .) | trimSuffix "/" }}
{{- $runbook := $settings.runbookUrl | default (printf "%s/static/runbook.html" $page) }}
{{- $names := dict "job" (include "riskwarden.job" .) "pageUrl" $page "runbookUrl" $runbook }}
{{- range $name, $value := merge $names $settings.thresholds }}
{{- $text = replace (printf "${%s}" $name) (toString $value) $text }}
{{- end }}
{{- range $settings.disabled }}
{{- if not (contains (printf "alert: %s\n" .) $text) }}
{{- fail (printf "prometheusRule.disabled: there is no alert named %s" .) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "riskwarden.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "riskwarden.labels" . | nindent 4 }}
    {{- with $settings.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    {{- range (fromYaml $text).groups }}
    {{- $rules := list }}
    {{- range .rules }}
    {{- if not (has .alert $settings.disabled) }}{{ $rules = append $rules . }}{{ end }}
    {{- end }}
    - name: {{ .name }}
      rules: {{- toYaml $rules | nindent 8 }}
    {{- end }}
{{- end }}
