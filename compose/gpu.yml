# docker compose -f docker-compose.yml -f compose/gpu.yml up
# Needs the NVIDIA Container Toolkit.
x-gpu: &gpu
  resources:
    reservations:
      devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

services:
  unmask:
    build: { target: cuda }
    image: unmask:cuda
    deploy: *gpu
  train:
    deploy: *gpu
