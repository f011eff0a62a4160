# RECIPE, NOT TESTED: written from Kimi Code's documentation, and never run with it.
#
# Kimi Code speaks ACP. Run `kimi login` first. Its config.toml holds the provider
# and the key, so the agent is given that file and can rewrite it. Older releases
# keep these files in ~/.kimi.
schema: engineering-worker-profiles/1
default_profile: kimi
profiles:
  kimi:
    adapter: acp
    description: Kimi Code
    command: kimi
    arguments: [acp]
    login_files:
      - ~/.kimi-code/config.toml
      - ~/.kimi-code/credentials/kimi-code.json
