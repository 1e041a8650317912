version: "2"

run:
  allow-parallel-runners: true

issues:
  max-same-issues: 0
  max-issues-per-linter: 0

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        only-cmd-wires:
          files: ["!**/cmd/gateway/**", "!**/internal/config/**", "!**/internal/sandbox/modal/**", "!$test"]
          deny:
            - pkg: github.com/hermesgw/hermes/internal/config
              desc: only cmd/gateway reads the configuration; take options instead
            - pkg: github.com/hermesgw/hermes/platforms/telegram
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/platforms/discord
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/platforms/slack
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/platforms/whatsapp
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/platforms/email
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/platforms/terminal
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/llm/openai
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/llm/responses
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/llm/anthropic
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/local
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/docker
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/ssh
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/singularity
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/daytona
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/vercel
              desc: only cmd/gateway picks implementations
            - pkg: github.com/hermesgw/hermes/internal/sandbox/modal$
              desc: only cmd/gateway picks implementations
        gateway:
          files: ["${base-path}/gateway/**"]
          deny:
            - pkg: github.com/hermesgw/hermes/internal/agent
              desc: gateway and agent never import each other
        below-gateway:
          files: ["!**/cmd/gateway/**", "!${base-path}/gateway/**"]
          deny:
            - pkg: github.com/hermesgw/hermes/gateway
              desc: only cmd/gateway imports the gateway
        adapters:
          files: ["**/platforms/**", "!**/platforms/platformtest/**"]
          list-mode: lax
          allow: [github.com/hermesgw/hermes/platforms]
          deny:
            - pkg: github.com/hermesgw/hermes
              desc: adapters import platforms only, and never decide who is admitted
