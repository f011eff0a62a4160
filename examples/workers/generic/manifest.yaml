schema: engineering-cli-adapter/1
id: notes
name: An example worker
adapter: generic-cli
command: ./worker.sh
arguments: []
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
