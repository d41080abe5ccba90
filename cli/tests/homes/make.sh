#!/usr/bin/env bash
# make.sh BINARY NAME: records what a release leaves on disk, in the folder NAME beside this script.
# Needs jq, and a pg_dump as new as the local farm's Postgres.
set -euo pipefail
bundlefarm=$(realpath "${1:?give the bundlefarm binary of the release}")
here=$(realpath "$(dirname "$0")")
fixture=$here/${2:?give a name for the home}
if [ -e "$fixture" ]; then
    echo "$fixture exists, and a release's home is never made again" >&2
    exit 1
fi

work=$(realpath "$(mktemp -d)")
cd "$work"
unset "${!BUNDLEFARM_@}"
export BUNDLEFARM_HOME=$work/home
"$bundlefarm" serve --listen 127.0.0.1:0 &
trap 'kill $!; wait; flock home/farm/farm.lock rm -rf "$work"' EXIT

mkdir game expected
cp -r "$here"/../../../examples/wardrobe/{Assets,ProjectSettings,bundlefarm.toml} game
sed -i 's/^pack = "separately"$/&\nchunk = "auto"/' game/bundlefarm.toml
# The boots come last, so that ids given out afresh would differ from the lock's.
mv game/Assets/Outfits/Boots.prefab* .
"$bundlefarm" plan game --lock
mv Boots.prefab* game/Assets/Outfits
"$bundlefarm" plan game --lock

"$bundlefarm" keygen release.key
for build in 1 2; do
    echo "# Edit $build" >> game/Assets/Outfits/Cloak.prefab
    "$bundlefarm" build game --branch main --revision "r$build" --out "out$build"
    cp "out$build/manifest.json" "expected/manifest-$build.json"
    "$bundlefarm" publish "$build" --channel live --to site --key release.key --version "1.$build"
    "$bundlefarm" update site player --channel live --key release.key.pub --all
done
"$bundlefarm" pin 1 --reason "sent to certification"
"$bundlefarm" report stability --project game --json > expected/stability.json

# Plain statements that any supported Postgres takes without psql.
pg_dump --no-owner --no-privileges --rows-per-insert 1000 "$(jq -r .database_url home/farm/endpoint.json)" |
    sed -E -e '/^(--|\\|SET transaction_timeout|$)/d' -e "s|$work|@FOLDER@|g" > database.sql

# The secret key stays behind.
mkdir -p "$fixture/home/farm"
cp -r home/farm/store "$fixture/home/farm"
cp -r database.sql expected game player release.key.pub site "$fixture"
