# TESTED. The smallest worker of your own. Copy this folder to ~/gangway-workers/generic.
schema: engineering-worker-profiles/1
default_profile: notes
profiles:
  notes:
    adapter: generic-cli
    description: Saves its request as REQUEST.json, and nothing else
    manifest: ~/gangway-workers/generic/manifest.yaml
