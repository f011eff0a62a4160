# RECIPE, NOT TESTED with DSH, whose interface is still experimental. Only the
# bridge is tested, against a stand-in.
#
# Copy this folder to ~/gangway-workers/dsh, and name the files and variables that hold your login.
schema: engineering-worker-profiles/1
default_profile: dsh
profiles:
  dsh:
    adapter: generic-cli
    description: DSH, headless
    manifest: ~/gangway-workers/dsh/manifest.yaml
    profile: headless
    pass_env: [DEEPSEEK_API_KEY]
    login_files: [~/.dsh/.credentials.yaml]
