# Adds the task tools of `gangway agent-socket`, which runs on the host.
services:
  gangway:
    environment:
      GANGWAY_AGENT_SOCKET: /agents/socket
    volumes:
      # The folder and not the socket, so that the host's end can restart.
      - type: bind
        source: ${GANGWAY_SOCKET_FOLDER:?set it to the folder of the agent socket}
        target: /agents
        read_only: true
