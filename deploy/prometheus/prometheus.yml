global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: antrail
    authorization:
      credentials_file: /run/secrets/read_token
    static_configs:
      - targets: ["antrail:8000"]
