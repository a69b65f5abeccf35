# The service, Prometheus and Grafana, on loopback. The files in compose/ add a GPU, or your own model or policy.
name: unmask

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  unmask:
    <<: *confined
    build: { context: ., target: cpu }
    image: unmask:cpu
    pull_policy: build
    ports: ["127.0.0.1:8000:8000"]
    environment:
      UNMASK_METRICS_PORT: "9000"
      # Taken from your shell, if it is set there.
      UNMASK_API_KEY:
    # The time to send a request, plus its deadline.
    stop_grace_period: 45s
    restart: unless-stopped
    # There is a line for each request, and by default Docker keeps them all.
    logging: { driver: local }

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this machine may look, and there is no default password to forget.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/unmask.json
    volumes:
      - ./monitoring/grafana/datasource.yml:/etc/grafana/provisioning/datasources/unmask.yml:ro
      - ./monitoring/grafana/provider.yml:/etc/grafana/provisioning/dashboards/unmask.yml:ro
      - ./monitoring/grafana/dashboard.json:/etc/grafana/dashboards/unmask.json:ro
    depends_on: [prometheus]
    restart: unless-stopped

  # docker compose run --rm --user "$(id -u):$(id -g)" train train examples/posts.csv --out models/mine
  train:
    <<: *confined
    profiles: [train]
    build: { context: ., target: train }
    image: unmask:train
    pull_policy: build
    working_dir: /project
    volumes: [".:/project"]
    environment:
      HF_HOME: /project/models/.downloads

volumes:
  prometheus:
