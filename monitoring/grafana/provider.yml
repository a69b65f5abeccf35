apiVersion: 1
providers:
  - name: Unmask
    options: { path: /etc/grafana/dashboards }
