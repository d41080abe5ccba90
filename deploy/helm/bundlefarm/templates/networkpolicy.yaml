{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "bundlefarm.name" . }}
  labels: {{- include "bundlefarm.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "bundlefarm.selector" . | nindent 6 }}
  policyTypes:
    - Ingress
  {{- with .Values.networkPolicy.egress }}
    - Egress
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels: {{- include "bundlefarm.selector" $ | nindent 14 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "bundlefarm.name" . }}-coordinator
  labels: {{- include "bundlefarm.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "bundlefarm.selector" . | nindent 6 }}
      app.kubernetes.io/component: coordinator
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: farm}]
      {{- with .Values.networkPolicy.from }}
      from:
        - podSelector:
            matchLabels: {{- include "bundlefarm.selector" $ | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
