//! The stability report over a long history.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::farm::LocalFarm;
use crate::measure::{Samples, output, timed};
use crate::report::{Row, Unit};
use crate::setup::Setup;

/// Each bundle changes once in this many builds.
const PERIOD: usize = 25;

#[derive(Deserialize)]
struct Report {
    bundles: Vec<Bundle>,
}

#[derive(Deserialize)]
struct Bundle {
    builds: usize,
    changes: usize,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (builds, bundles) =
        (setup.scaled(1000).max(2), setup.scaled(5000).next_multiple_of(PERIOD));
    let farm = LocalFarm::start(setup)?;
    eprintln!("writing a history of {builds} builds");
    crate::cluster::sql(&farm.endpoint.database_url, &history(builds, bundles))?;

    let seconds = Samples::take(setup.runs, || {
        let mut command = farm.product.command("report");
        let (json, cost) =
            timed(|| output(command.args(["stability", "--project", "game", "--json"])))?;
        let report: Report = serde_json::from_slice(&json)?;
        let changes: usize = report.bundles.iter().map(|bundle| bundle.changes).sum();
        ensure!(
            report.bundles.iter().all(|bundle| bundle.builds == builds),
            "builds were miscounted"
        );
        ensure!(changes == (builds - 1) * bundles / PERIOD, "{changes} changes were counted");
        Ok(cost.wall)
    })?;
    let work = format!(
        "the stability report over {builds} builds of {bundles} bundles, {}% changing in each (history written by SQL)",
        100 / PERIOD
    );
    Ok(vec![Row::new(work, Unit::Seconds, seconds.median(|&wall| wall)).at_most(1.0)])
}

/// The rows that so many builds would leave. Running them would take hours.
fn history(builds: usize, bundles: usize) -> String {
    format!(
        "INSERT INTO projects (name) VALUES ('game');
         INSERT INTO history_tracks (project_id, platform, branch) SELECT id, 'Android', 'main' FROM projects;
         INSERT INTO history_builds (track_id, build_id, created_at, found_keys)
         SELECT t.id, build, now(), '{{}}' FROM history_tracks t, generate_series(1, {builds}) build;
         INSERT INTO history_versions (track_id, build_id, until_build, name, size, wasted_bytes, changed,
             unprovoked, needs_contents, verdict, digest, action_key, edited, edited_sizes)
         SELECT t.id, build, lead(build) OVER (PARTITION BY bundle ORDER BY build), 'levels/region_' || bundle,
             1000000 + bundle, CASE WHEN build > 1 THEN 990000 + bundle ELSE 0 END, build > 1, false, false,
             'reproducible', digest, digest, ARRAY['Assets/Tuning/' || bundle || '.asset'], '{{10000}}'
         FROM history_tracks t, generate_series(1, {builds}) build, generate_series(1, {bundles}) bundle,
             sha256(int4send(build) || int4send(bundle)) digest
         WHERE build = 1 OR (build + bundle) % {PERIOD} = 0 ORDER BY build, bundle;
         INSERT INTO history_moves SELECT t.id, build, 'Assets/Shared/' || (build * n) % 700 || '.png',
             ARRAY['levels/region_' || n], ARRAY['levels/region_' || n + 1]
         FROM history_tracks t, generate_series(2, {builds}) build, generate_series(1, 10) n;"
    )
}
