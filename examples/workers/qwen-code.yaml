# RECIPE, NOT TESTED: written from Qwen Code's documentation, and never run with it.
#
# Qwen Code speaks ACP. Give it an endpoint in the OPENAI_ variables, or log in
# with `qwen` first. It can rewrite its login files, so list no more than it needs.
schema: engineering-worker-profiles/1
default_profile: qwen
profiles:
  qwen:
    adapter: acp
    description: Qwen Code
    command: qwen
    arguments: [--acp]
    pass_env: [OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL]
    login_files: [~/.qwen/oauth_creds.json]
