# MODEL=./models/mine docker compose -f docker-compose.yml -f compose/own-model.yml up
services:
  unmask:
    environment:
      UNMASK_MODEL: /model
    volumes:
      - { type: bind, source: "${MODEL:?set MODEL to a model folder}", target: /model, read_only: true }
