{{- with .Values.ingress }}
{{- if .enabled }}
{{- $forNginx := dict
  "nginx.ingress.kubernetes.io/backend-protocol" (ternary "GRPC" "GRPCS" (empty $.Values.tls.existingSecret))
  "nginx.ingress.kubernetes.io/proxy-body-size" "0"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "3600"
  "nginx.ingress.kubernetes.io/proxy-send-timeout" "3600" }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "bundlefarm.name" $ }}
  labels: {{- include "bundlefarm.labels" $ | nindent 4 }}
  annotations: {{- mergeOverwrite $forNginx .annotations | toYaml | nindent 4 }}
spec:
  ingressClassName: {{ .className | quote }}
  tls:
    - hosts: [{{ required "ingress.host is required" .host | quote }}]
      {{- with .tlsSecret }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "bundlefarm.name" $ }}
                port: {name: farm}
{{- end }}
{{- end }}
