global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts expect a job whose name starts with "settlement".
  - job_name: settlement
    dns_sd_configs:
      - names: [api, worker]
        type: A
        port: 8000
