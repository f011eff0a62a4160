version: "2"
run:
  build-tags: [hosts, release]
linters:
  default: standard
  enable:
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # It returns the error that it has just checked, for tests that look further.
      exclude-functions: ['(*gangway/e2e/harness.Server).Fails']
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close is for what was only read. Writers check theirs.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'
      - linters: [errcheck]
        text: 'fmt\.Fprint'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
