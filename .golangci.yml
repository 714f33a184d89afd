version: "2"

run:
  timeout: 10m
  build-tags: [postfix]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
    errorlint:
      errorf: false # %v is how an error is kept out of the chain
    nolintlint:
      require-explanation: true
      require-specific: true
    rowserrcheck:
      packages: [github.com/jmoiron/sqlx]
    staticcheck:
      # Errors may begin with a name such as Redis; the rest is taste.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, "-QF*"]
    depguard:
      # Imports point one way: cmd -> adapters -> tasks -> domain.
      rules:
        domain:
          files: ["${base-path}/domain/**", "!$test"]
          list-mode: lax
          allow: [github.com/haru/haru/domain, net/mail]
          deny:
            - {pkg: github.com/haru/haru, desc: domain imports no other layer}
            - {pkg: database/sql, desc: domain does no I/O}
            - {pkg: net, desc: domain does no I/O}
            - {pkg: os, desc: domain does no I/O}
            - {pkg: log, desc: domain does no I/O}
        tasks:
          files: ["${base-path}/tasks/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/haru/haru/adapters, desc: declare a port beside its caller}
            - {pkg: github.com/haru/haru/cmd, desc: the wiring imports tasks}
        no-drivers-inside:
          files: ["${base-path}/domain/**", "${base-path}/tasks/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/hibiken, desc: asynq belongs in adapters}
            - {pkg: github.com/redis, desc: go-redis belongs in adapters}
            - {pkg: github.com/lib/pq, desc: drivers belong in adapters}
            - {pkg: github.com/jackc, desc: drivers belong in adapters}
            - {pkg: github.com/jmoiron, desc: sqlx belongs in adapters}
        adapters:
          files: ["${base-path}/adapters/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/haru/haru/cmd, desc: the wiring imports adapters}
        client: # other services import it, and get all that it imports
          files: ["${base-path}/client/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/haru/haru/client
            - github.com/hibiken/asynq$
            - github.com/redis/go-redis/v9
        test-helpers:
          files: ["${base-path}/adapters/**", "${base-path}/cmd/**", "${base-path}/tasks/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/haru/haru/internal/testenv, desc: for tests only}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [bodyclose, rowserrcheck]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
