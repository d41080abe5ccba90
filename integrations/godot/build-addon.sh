#!/usr/bin/env bash
# usage: build-addon.sh PROJECT [--debug] [--target TRIPLE]
# Builds the add-on into PROJECT/addons/bundlefarm. Run it once for each platform that you export to.
set -euo pipefail
usage() { sed -n '2s/^# //p' "$0" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
[ $# -gt 0 ] || usage
project=$1 profile=release folder=release target=$(rustc --print host-tuple)
shift
while [ $# -gt 0 ]; do
  case $1 in
    --debug) profile=dev folder=debug ;;
    --target) target=${2:-} && shift ;;
    *) usage ;;
  esac
  shift
done
[ -d "$project" ] || { echo "$project is not a folder" >&2; exit 2; }

case $target in
  *-windows-*) library=bundlefarm_godot.dll system=windows ;;
  *-apple-darwin) library=libbundlefarm_godot.dylib system=macos ;;
  *-linux-android*) library=libbundlefarm_godot.so system=android ;;
  *-linux-*) library=libbundlefarm_godot.so system=linux ;;
  *) echo "the add-on has no library for $target" >&2; exit 2 ;;
esac
built=$here/../../target/godot-addon
cargo build --locked --manifest-path "$here/extension/Cargo.toml" --target-dir "$built" --profile "$profile" --target "$target"

addon=$project/addons/bundlefarm
mkdir -p "$addon/bin"
cp "$here"/addon/* "$addon"
touch "$addon/bin/.gdignore"
# The name has the engine's feature tags, by which an export picks its library.
processor=${target%%-*}
cp "$built/$target/$folder/$library" "$addon/bin/libbundlefarm.$system.${processor/aarch64/arm64}.${library##*.}"
echo "Wrote $addon. Enable it under Project Settings, Plugins."
