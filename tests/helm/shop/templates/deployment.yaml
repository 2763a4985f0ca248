apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
        {{- include "kafka-contract-gateway.sidecar.labels" .Subcharts.gateway | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 60
      initContainers:
        {{- include "kafka-contract-gateway.sidecar" .Subcharts.gateway | nindent 8 }}
      containers:
        - name: shop
          image: registry.example.com/shop:1.0.0
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        {{- include "kafka-contract-gateway.sidecar.volumes" .Subcharts.gateway | nindent 8 }}
