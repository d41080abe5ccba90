#!/usr/bin/env bash
# Builds target/bundlefarm-VERSION-HOST.tar.gz: the binary, completions, man pages, manual and builders.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked --workspace --bins
binary=target/release/bundlefarm
name=bundlefarm-$("$binary" --version | cut -d ' ' -f 2)-$(rustc --print host-tuple)
folder=target/$name
rm -rf "$folder"
mkdir -p "$folder"/{bin,completions}

cp "$binary" "$folder/bin/"
"$binary" completions bash > "$folder/completions/bundlefarm.bash"
"$binary" completions zsh > "$folder/completions/_bundlefarm"
"$binary" completions fish > "$folder/completions/bundlefarm.fish"
"$binary" completions --man "$folder/man/man1"
cp -R README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs examples integrations "$folder/"
tar -C target -czf "$folder.tar.gz" "$name"
echo "$folder.tar.gz"
