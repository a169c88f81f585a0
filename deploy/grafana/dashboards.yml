apiVersion: 1
providers:
  - name: settlement
    type: file
    options:
      path: /dashboards
