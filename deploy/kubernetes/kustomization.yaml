# kubectl create secret generic lookfirst --from-env-file=secrets.env && kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: lookfirst}
    includeSelectors: true
resources: [deployment.yaml, services.yaml, scaling.yaml]
configMapGenerator:
  - name: lookfirst
    files: [lookfirst.toml]
images:
  # Build deploy/Dockerfile, push it, and name it here.
  - name: lookfirst
    newName: registry.example/lookfirst
    newTag: 0.1.0
