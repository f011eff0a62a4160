# RECIPE, NOT TESTED with DSH. It takes its task as an argument, so a line of sh bridges from stdin.
schema: engineering-cli-adapter/1
id: dsh
name: DSH
adapter: generic-cli
command: sh
arguments: [-c, 'exec dsh --profile "$1" "$(cat)"', bridge, "${profile}"]
working_directory: ${repo_root}
prompt:
  transport: stdin
  format: engineering-worker/1
result:
  source: stdout
  format: json
  strategy: last-json-object
process:
  shell: false
  success_exit_codes: [0]
protocol_mode: prompt-wrapper
