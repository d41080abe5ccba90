{{- $labels := merge (include "bundlefarm.labels" . | fromYaml) .Values.observability.labels }}
{{- if .Values.observability.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "bundlefarm.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "bundlefarm.selector" . | nindent 6 }}
  endpoints:
    - port: farm
      path: /metrics
      interval: 30s
      authorization:
        credentials: {name: {{ .Values.tokens.existingSecret | quote }}, key: read}
      {{- with .Values.tls.existingSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "bundlefarm.host" $ }}
        ca:
          secret: {name: {{ . | quote }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- if .Values.observability.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "bundlefarm.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.observability.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "bundlefarm.name" . }}-dashboard
  labels: {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  bundlefarm.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
