#!/bin/sh
# A bundle's manifest can choose a command by system, but not by processor.
case $(uname -sm) in
'Darwin arm64') target=darwin_arm64 ;;
'Darwin x86_64') target=darwin_amd64 ;;
'Linux aarch64') target=linux_arm64 ;;
'Linux x86_64') target=linux_amd64 ;;
*) echo "gangway: this bundle has no binary for $(uname -sm)" >&2 && exit 1 ;;
esac
binary=$(dirname "$0")/$target/gangway
# Not every way of unpacking a zip file keeps its modes.
[ -x "$binary" ] || chmod +x "$binary" || exit
exec "$binary" "$@"
