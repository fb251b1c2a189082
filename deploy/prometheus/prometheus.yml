global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

# To be paged, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs: [{targets: ["alertmanager:9093"]}]

scrape_configs:
  - job_name: weighpoint-worker
    dns_sd_configs: # one address for each replica
      - {names: [worker], type: A, port: 9464, refresh_interval: 10s}
  - job_name: weighpoint-page
    static_configs:
      - targets: ["page:8350"]
