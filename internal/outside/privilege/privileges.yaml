# The commands that Mosaic's agents may ask mosaic-priv to run. Review a change as you would code.
# The paths are Debian's. Replace app.service and the lists of values, and delete what you do not need.
version: 1

# The accounts that may call: the one that mosaicd runs as.
callers: [mosaic]

capabilities:
  service.read_status:
    description: Show whether a service is running
    approvalClass: automatic_read_only
    argv: [/usr/bin/systemctl, status, --no-pager, --lines=0, --, "{unit}"]
    arguments:
      unit: [app.service]
    user: nobody

  # The agent, and so the model's provider, sees whatever this service logs.
  logs.read_runtime:
    description: Show the last 200 lines of the service's log
    approvalClass: automatic_read_only
    argv: [/usr/bin/journalctl, --no-pager, --lines=200, --unit=app.service]
    user: root

  disk.inspect:
    description: Show how full the file systems are
    approvalClass: automatic_read_only
    argv: [/usr/bin/df, -h]
    user: nobody

  network.inspect:
    description: List the listening ports
    approvalClass: automatic_read_only
    argv: [/usr/bin/ss, --listening, --numeric, --tcp, --udp]
    user: nobody

  # Names only: a command line can hold a secret.
  process.list:
    description: List the running processes
    approvalClass: automatic_read_only
    argv: [/usr/bin/ps, -e, -o, "pid,user,pcpu,pmem,etime,comm"]
    user: nobody

  service.restart_runtime:
    description: Restart the service
    approvalClass: automatic_reversible
    argv: [/usr/bin/systemctl, restart, app.service]
    user: root
    timeout: 3m

  service.reload_runtime:
    description: Make the service read its configuration again
    approvalClass: automatic_reversible
    argv: [/usr/bin/systemctl, reload, app.service]
    user: root

  package.install:
    description: Install a system package
    approvalClass: human_approval_required
    argv: [/usr/bin/apt-get, install, --yes, --no-remove, --no-install-recommends, --, "{package}"]
    arguments:
      package: [jq, ripgrep, sqlite3]
    user: root
    env: {DEBIAN_FRONTEND: noninteractive}
    timeout: 20m

  # Unlike apt-get, dpkg refuses to take dependent packages along.
  package.remove:
    description: Remove a system package that nothing depends on
    approvalClass: human_approval_required
    argv: [/usr/bin/dpkg, --remove, --, "{package}"]
    arguments:
      package: [jq, ripgrep, sqlite3]
    user: root
    env: {DEBIAN_FRONTEND: noninteractive}
    timeout: 10m

  firewall.modify:
    description: Open or close a web port
    approvalClass: human_approval_required
    argv: [/usr/sbin/ufw, "{rule}", "{port}"]
    arguments:
      rule: [allow, deny]
      port: [80/tcp, 443/tcp]
    user: root

  # An agent chooses among rules that root wrote beforehand, and never supplies their text.
  sudoers.modify:
    description: Put a prepared sudo rule into force
    approvalClass: human_approval_required
    argv: [/usr/bin/install, --mode=0440, "/etc/mosaic-priv/sudoers/{rule}", "/etc/sudoers.d/{rule}"]
    arguments:
      rule: [app-deploy]
    user: root

  migration.run:
    description: Apply the service's pending database migrations
    approvalClass: human_approval_required
    argv: [/opt/app/bin/migrate, up]
    user: app
    cwd: /opt/app
    timeout: 30m

  shell.root:
    description: There is no root shell, even with an approval
    approvalClass: forbidden
