# The metrics port is left out: it also serves pprof, and Prometheus scrapes each pod.
apiVersion: v1
kind: Service
metadata:
  name: connect-relay
  labels:
    app.kubernetes.io/name: connect-relay
spec:
  selector:
    app.kubernetes.io/name: connect-relay
  ports:
    - name: http
      port: 80
      targetPort: http
