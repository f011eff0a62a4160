# Run through scripts/release, which sets the variables and makes .cache/release/share.
version: 2
project_name: gangway

# Every build is a snapshot to GoReleaser, so it needs no tag, remote or token.
snapshot:
  version_template: "{{ .Env.GANGWAY_VERSION }}"

# One build for each target, because only a whole build can be skipped.
builds:
  - &build
    id: linux_amd64
    targets: [linux_amd64]
    skip: '{{ not (contains .Env.GANGWAY_TARGETS "linux_amd64") }}'
    main: ./cmd/gangway
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X gangway/internal/app.version={{ .Version }}"]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"
  - <<: *build
    id: linux_arm64
    targets: [linux_arm64]
    skip: '{{ not (contains .Env.GANGWAY_TARGETS "linux_arm64") }}'
  - <<: *build
    id: darwin_amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains .Env.GANGWAY_TARGETS "darwin_amd64") }}'
  - <<: *build
    id: darwin_arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains .Env.GANGWAY_TARGETS "darwin_arm64") }}'
  - <<: *build
    id: windows_amd64
    targets: [windows_amd64]
    skip: '{{ not (contains .Env.GANGWAY_TARGETS "windows_amd64") }}'
  - <<: *build
    id: windows_arm64
    targets: [windows_arm64]
    skip: '{{ not (contains .Env.GANGWAY_TARGETS "windows_arm64") }}'

archives:
  - name_template: "gangway_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info: { owner: root, group: root, mode: 0755, mtime: "{{ .Env.GANGWAY_DATE }}" }
    files:
      - src: .cache/release/share/**
        dst: .
        info: { owner: root, group: root, mode: 0644, mtime: "{{ .Env.GANGWAY_DATE }}" }

nfpms:
  - formats: [deb]
    file_name_template: "gangway_{{ .Version }}_{{ .Arch }}"
    maintainer: "{{ .Env.GANGWAY_MAINTAINER }}"
    section: devel
    priority: optional
    description: |-
      MCP server that lets an AI host work on this machine
      Gangway gives an AI host files with undo, git, sandboxed commands, coding
      agents, a browser and the desktop, and records every call.
    dependencies: [git]
    recommends: [bubblewrap, ca-certificates]
    mtime: "{{ .Env.GANGWAY_DATE }}"
    contents:
      - { src: .cache/release/share/completions/gangway.bash, dst: /usr/share/bash-completion/completions/gangway }
      - { src: .cache/release/share/completions/_gangway, dst: /usr/share/zsh/vendor-completions/_gangway }
      - { src: .cache/release/share/completions/gangway.fish, dst: /usr/share/fish/vendor_completions.d/gangway.fish }
      - { src: .cache/release/deb/man1/*, dst: /usr/share/man/man1/ }
      - { src: .cache/release/deb/copyright, dst: /usr/share/doc/gangway/copyright }
      - { src: .cache/release/share/*.md, dst: /usr/share/doc/gangway/ }
      # A glob would flatten the subfolders.
      - { src: .cache/release/share/docs, dst: /usr/share/doc/gangway/docs, type: tree }

# packaging/ writes the checksums, after the bundle.
checksum:
  disable: true
changelog:
  disable: true
