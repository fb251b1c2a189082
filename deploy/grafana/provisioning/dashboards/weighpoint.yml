apiVersion: 1
providers:
  - {name: Weighpoint, folder: Weighpoint, type: file, options: {path: /etc/grafana/dashboards}}
