#!/bin/sh
# A worker reads one request, changes files in its working directory, and prints one result.
set -eu
if [ "${1-}" = --version ]; then
  echo "notes 1.0"
  exit
fi
cat >REQUEST.json
echo '{"protocol":"engineering-worker/1","outcome":"completed","summary":"Saved the request.","changed_files":["REQUEST.json"],"validation":[],"known_limitations":[],"exit_code":0}'
