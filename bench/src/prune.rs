//! The memory that pruning a large site takes.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use bundlefarm_model::Digest;
use bundlefarm_release::publish::{FolderSite, History};
use bundlefarm_release::{Payload, Pointer, ReleaseManifest, SecretKey, Track, layout};
use serde_json::Value;

use crate::measure::output;
use crate::report::{MIB, Row, Unit};
use crate::setup::Setup;
use crate::updates::Channel;

const TRACKS: usize = 10;

/// Half of the objects are the files of live releases, made up after a real one. All are empty.
pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (channel, per_track) = (Channel::with_one_release(setup)?, setup.scaled(500_000 / TRACKS));
    let objects = 2 * TRACKS * per_track;
    eprintln!("writing a site of {objects} objects");
    let (root, key) = (channel.path("site"), fs_err::read_to_string(channel.path("key"))?);
    let (site, key) = (FolderSite::new(&root), key.parse::<SecretKey>()?);
    let real = History::read(&site, &History::tracks(&site)?[0], None)?.context("no release")?;
    let model = real.live().read_manifest(&site)?.bundles.remove(0);
    let digest = |number: usize| Digest::of(&number.to_le_bytes());
    for number in 0..objects {
        fs_err::File::create(root.join(layout::file(digest(number))))?;
    }
    for track in 0..TRACKS {
        let mut bundles = Vec::new();
        for number in track * per_track..(track + 1) * per_track {
            let mut bundle = model.clone();
            bundle.name = format!("bundle-{number:08}").parse()?;
            bundle.files[0].path = format!("bundle-{number:08}.zip").parse()?;
            bundle.files[0].payload =
                Payload { size: 0, blake3: digest(number), patches: vec![], guard: None };
            bundles.push(bundle);
        }
        let (bytes, mut release) =
            (serde_json::to_vec(&ReleaseManifest::new(bundles))?, real.live().clone());
        release.manifest = Payload {
            size: bytes.len() as u64,
            blake3: Digest::of(&bytes),
            patches: vec![],
            guard: None,
        };
        fs_err::write(root.join(layout::manifest(release.manifest.blake3)), bytes)?;
        let track = Track { platform: format!("p{track}").parse()?, ..real.pointer.track.clone() };
        let pointer = Pointer::new(real.pointer.project.clone(), track, release);
        fs_err::write(root.join(layout::pointer(&pointer.track)), pointer.sign(&key)?)?;
    }

    let mut prune = Command::new("time");
    prune.current_dir(channel.path("")).args(["-f", "%M", "-o", "memory"]).arg(setup.bundlefarm()?);
    prune.args(["prune", "--to", "site", "--keep", "1", "--older-than", "0s", "--json"]);
    let pruned: Value = serde_json::from_slice(&output(&mut prune)?)?;
    ensure!(pruned["deleted"]["objects"] == objects / 2, "it deleted the wrong objects: {pruned}");
    let kibibytes: f64 = fs_err::read_to_string(channel.path("memory"))?.trim().parse()?;
    let work = format!("the peak memory of `prune` on {objects} objects, half of them kept");
    Ok(vec![Row::new(work, Unit::Bytes, kibibytes * 1024.0).at_most(256.0 * MIB)])
}
