name: mosaic

services:
  mosaic:
    build: {context: ../.., dockerfile: dev/packaging/Dockerfile}
    hostname: mosaic
    restart: unless-stopped
    init: true
    stop_grace_period: 90s
    # Bubblewrap works in a user namespace, so it needs no root, capability or device.
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined     # Docker's filter refuses new namespaces; each sandbox has Mosaic's own
      - apparmor=unconfined    # Docker's profile refuses mounts
      - systempaths=unconfined # while parts of /proc are masked, a sandbox cannot mount its own
    # The daemon has no cgroups here, so these bound all its sandboxes together.
    mem_limit: 8g
    pids_limit: 16384
    volumes:
      - home:/var/lib/mosaic
      - ${CHECKOUT:?set CHECKOUT to a git repository that UID 1000 owns}:/checkout

volumes:
  home:
