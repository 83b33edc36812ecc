apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lookfirst
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: lookfirst}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: lookfirst
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: lookfirst}
  minReplicas: 2
  maxReplicas: 24
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50}
