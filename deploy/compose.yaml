# Serves one folder's files. See docs/containers.md.
name: gangway
services:
  gangway:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - serve
      - --listen=0.0.0.0:8090
      - --public-url=${GANGWAY_PUBLIC_URL:-http://127.0.0.1:8090}
      - --workspace=/work
      - --profile=${GANGWAY_PROFILE:-edit}
      - --toolsets=files
    # Only a file's owner can edit it.
    user: "${GANGWAY_USER:-10001:10001}"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    pids_limit: 256
    restart: unless-stopped
    ports: ["127.0.0.1:8090:8090"]
    tmpfs: [/tmp]
    volumes:
      - state:/state
      - type: bind
        source: ${GANGWAY_FOLDER:?set it to the folder to serve}
        target: /work
volumes:
  state:
