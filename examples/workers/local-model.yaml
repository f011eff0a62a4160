# A local model behind an OpenAI-compatible server, with Codex as its hands.
# TESTED: real Codex against a scripted server. Not tested with LM Studio itself.
#
# The server must offer POST /v1/responses, and the model must call tools.
# Set base_url and model to yours. No OpenAI login is needed.
schema: engineering-worker-profiles/1
default_profile: local
profiles:
  local:
    adapter: codex-app-server
    description: A local model, for small and well-defined changes
    model: qwen/qwen3-coder-30b
    arguments: &server
      - --config=model_provider="local"
      - --config=model_providers.local={name="Local", base_url="http://127.0.0.1:1234/v1", wire_api="responses"}
  local-unattended:
    adapter: codex-exec
    description: The same model, which never waits for an approval
    model: qwen/qwen3-coder-30b
    arguments: *server
  local-reviewer:
    adapter: codex-exec
    description: The same model, which only reads and reports
    model: qwen/qwen3-coder-30b
    arguments: *server
    read_only: true
