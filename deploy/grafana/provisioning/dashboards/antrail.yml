apiVersion: 1
providers:
  - name: antrail
    type: file
    options:
      path: /etc/grafana/dashboards
