version: "2"

run:
  timeout: 30m
  build-tags: [crashpoints]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # A package imports only the layers before its own; docs/architecture.md lists them in order.
    depguard:
      rules:
        schemas:
          files: ["${base-path}/schemas/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/internal
            - pkg: github.com/mosaic-agents/mosaic/records
            - pkg: github.com/mosaic-agents/mosaic/sandbox
            - pkg: github.com/mosaic-agents/mosaic/engine
            - pkg: github.com/mosaic-agents/mosaic/broker
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        leaves:
          files: ["${base-path}/internal/settings/**", "${base-path}/internal/home/**", "${base-path}/internal/starter/**", "${base-path}/internal/buildinfo/**", "${base-path}/internal/crashpoint/**", "${base-path}/internal/inert/**", "${base-path}/internal/policyfiles/**", "${base-path}/internal/durable/**", "${base-path}/internal/terminal/**", "${base-path}/internal/calendar/**", "${base-path}/internal/units/**", "${base-path}/internal/backlog/**", "${base-path}/internal/knowledge/**", "${base-path}/internal/webhook/**", "${base-path}/internal/notify/**", "${base-path}/internal/privilege/**", "${base-path}/internal/checkout/**", "${base-path}/internal/yamlfile/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/records
            - pkg: github.com/mosaic-agents/mosaic/sandbox
            - pkg: github.com/mosaic-agents/mosaic/engine
            - pkg: github.com/mosaic-agents/mosaic/internal/supervisor
            - pkg: github.com/mosaic-agents/mosaic/broker
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        records:
          files: ["${base-path}/records/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/sandbox
            - pkg: github.com/mosaic-agents/mosaic/engine
            - pkg: github.com/mosaic-agents/mosaic/internal/supervisor
            - pkg: github.com/mosaic-agents/mosaic/broker
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        sandbox:
          files: ["${base-path}/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/records
            - pkg: github.com/mosaic-agents/mosaic/engine
            - pkg: github.com/mosaic-agents/mosaic/internal/supervisor
            - pkg: github.com/mosaic-agents/mosaic/broker
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/records
            - pkg: github.com/mosaic-agents/mosaic/internal/supervisor
            - pkg: github.com/mosaic-agents/mosaic/broker
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        supervisor:
          files: ["${base-path}/internal/supervisor/**", "${base-path}/internal/backup/**", "${base-path}/internal/briefing/**", "${base-path}/internal/transcript/**", "${base-path}/internal/courier/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/broker
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        broker:
          files: ["${base-path}/broker/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/activities
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        activities:
          files: ["${base-path}/activities/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/workflows
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        workflows:
          files: ["${base-path}/workflows/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        console:
          files: ["${base-path}/internal/console/**", "${base-path}/internal/metrics/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/internal/supervisor
            - pkg: github.com/mosaic-agents/mosaic/workers
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        workers:
          files: ["${base-path}/workers/**", "!$test"]
          deny:
            - pkg: github.com/mosaic-agents/mosaic/cmd
            - pkg: github.com/mosaic-agents/mosaic/dev
            - pkg: github.com/mosaic-agents/mosaic/fixtures
        client:
          files: ["${base-path}/broker/client/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/mosaic-agents/mosaic/schemas, github.com/go-json-experiment/json]

formatters:
  enable: [gofmt]
