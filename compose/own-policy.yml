# POLICY_FOLDER=./examples docker compose -f docker-compose.yml -f compose/own-policy.yml up
# The folder is mounted and not the file, since an editor that replaces the file would leave the container with the old one.
services:
  unmask:
    environment:
      UNMASK_POLICY: /policy/policy.toml
    volumes:
      - { type: bind, source: "${POLICY_FOLDER:?set POLICY_FOLDER to the folder of your policy.toml}", target: /policy, read_only: true }
