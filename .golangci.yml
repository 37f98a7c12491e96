version: "2"
run:
  build-tags: [soak]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        front-ends:
          files: ["**/proto9p/**", "**/protonfs/**", "**/s3gw/**", "!$test"]
          deny:
            - { pkg: github.com/wsfsd/wsfsd/session, desc: a front end knows only vfs }
            - { pkg: github.com/wsfsd/wsfsd/workspace, desc: a front end knows only vfs }
        vfs:
          files: ["**/vfs/*.go", "!$test"]
          deny:
            - { pkg: github.com/wsfsd/wsfsd, desc: vfs depends on no other part }
        session:
          files: ["**/session/**", "!$test"]
          deny: &upward
            - { pkg: github.com/wsfsd/wsfsd/proto, desc: imports point down }
            - { pkg: github.com/wsfsd/wsfsd/s3gw, desc: imports point down }
            - { pkg: github.com/wsfsd/wsfsd/internal/server, desc: imports point down }
        workspace:
          files: ["**/workspace/**", "!$test"]
          deny: *upward
        workspace-below-session:
          files: ["**/workspace/**", "!$test"]
          deny:
            - { pkg: github.com/wsfsd/wsfsd/session, desc: imports point down }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
