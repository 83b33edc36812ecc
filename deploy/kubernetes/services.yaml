apiVersion: v1
kind: Service
metadata:
  name: lookfirst-dns
spec:
  type: LoadBalancer
  # Keeps each client's address. Otherwise all would look private, and the resolver would be open.
  externalTrafficPolicy: Local
  ports:
    - {name: dns, port: 53, targetPort: dns, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp}
---
apiVersion: v1
kind: Service
metadata:
  name: lookfirst-web
spec:
  ports:
    - {name: doh, port: 8053, targetPort: doh}
    - {name: web, port: 8054, targetPort: web}
