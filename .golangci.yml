version: "2"

run:
  build-tags:
    - faults # go vet sees the other side

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell # with no locale, it takes British and American spelling alike
    - nolintlint
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
