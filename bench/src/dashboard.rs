//! The time and weight of the dashboard's pages on a large project with a long history.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cluster::sql;
use crate::farm::{LocalFarm, Service};
use crate::measure::{Samples, output, timed};
use crate::report::{Row, Unit};
use crate::setup::{STUDIO, Setup};

const SECONDS_LIMIT: f64 = 0.2;
const BYTES_LIMIT: f64 = 1e6;
/// Each bundle changes once in this many builds.
const PERIOD: usize = 25;

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (project, farm) = (setup.project(STUDIO)?, LocalFarm::start(setup)?);
    let builds = setup.scaled(1000).max(3);
    eprintln!("building, and writing a history of {builds} builds");
    let build = || output(farm.product.command("build").arg(&project));
    build()?;
    output(farm.product.command("report").args(["stability", "--project", "studio"]))?;
    sql(&farm.endpoint.database_url, &history(builds - 1))?;
    let added = project.join("Assets/added.txt");
    fs_err::write(&added, "Gives the last build something to do.")?;
    build()?;
    fs_err::remove_file(added)?;

    let serve = || Service::listen(farm.product.command("serve").arg("--no-auth"));
    let (_serve, address) = serve()?;
    let mut rows = Vec::new();
    let (mut heaviest, mut slowest_first, mut longest_wait) = (0, 0.0, 0.0);
    for (name, path) in pages(address, builds)? {
        let (_fresh, cold) = serve()?;
        let ((status, _), first) = timed(|| get(cold, &path))?;
        let (_, rest) =
            timed(|| (status == 202).then(|| page(cold, &format!("{path}&wait=1"))).transpose())?;
        slowest_first = first.wall.max(slowest_first);
        longest_wait = (first.wall + rest.wall).max(longest_wait);
        heaviest = page(cold, &path)?.len().max(heaviest);
        let seconds = Samples::take(setup.runs, || Ok(timed(|| page(cold, &path))?.1.wall))?;
        let row = Row::new(format!("dashboard: {name}"), Unit::Seconds, seconds.median(|&it| it));
        rows.push(row.at_most(SECONDS_LIMIT));
    }
    let scale = format!(
        "{} assets and {builds} builds, all but two copied by SQL",
        setup.scaled(STUDIO.assets)
    );
    rows.extend([
        Row::new(
            "dashboard: the slowest first answer of a new coordinator, which may say to wait",
            Unit::Seconds,
            slowest_first,
        )
        .at_most(SECONDS_LIMIT),
        Row::new(
            "dashboard: the longest time from that request to the content",
            Unit::Seconds,
            longest_wait,
        ),
        Row::new(
            format!("dashboard: the heaviest page, at {scale}"),
            Unit::Kilobytes,
            heaviest as f64,
        )
        .at_most(BYTES_LIMIT),
    ]);
    Ok(rows)
}

fn pages(address: SocketAddr, last: usize) -> Result<Vec<(&'static str, String)>> {
    let name_at = |path: &str, pointer: &str| -> Result<String> {
        let json: Value = serde_json::from_str(&page(address, &format!("/api/v1{path}"))?)?;
        let name = json
            .pointer(pointer)
            .and_then(Value::as_str)
            .with_context(|| format!("{path} is empty"))?;
        Ok(name.bytes().map(|byte| format!("%{byte:02x}")).collect())
    };
    let build = format!("/builds/{last}");
    let hub = name_at(&format!("{build}/references"), "/candidates/0/path")?;
    let largest = name_at(&format!("{build}/sizes?chunk=0"), "/map/children/0/name")?;
    Ok(vec![
        ("the list of builds", "/builds?".to_owned()),
        ("a build that made every bundle", "/builds/1?".to_owned()),
        ("a build that made few", format!("{build}?")),
        ("stability over 30 builds", "/stability?".to_owned()),
        ("stability over 100 builds", "/stability?last=100".to_owned()),
        ("the largest bundle", format!("{build}/bundle?name={largest}")),
        ("the size map", format!("{build}/sizes?")),
        ("the size map of a chunk, packed", format!("{build}/sizes?chunk=0&by=packed")),
        (
            "references of the most used asset, at the limits",
            format!("{build}/references?asset={hub}&depth=4&breadth=100"),
        ),
        ("the assets, searched and sorted", format!("{build}/assets?q=a&sort=inclusive")),
        ("lint findings", format!("{build}/lint?")),
        ("a comparison", format!("{build}/compare?baseline=1")),
        ("logs", format!("{build}/logs?")),
        ("releases", "/releases?".to_owned()),
        ("workers", "/workers?".to_owned()),
    ])
}

fn page(address: SocketAddr, path: &str) -> Result<String> {
    let (status, body) = get(address, path)?;
    ensure!(status == 200, "{path} answered {status}: {body:.300}");
    Ok(body)
}

fn get(address: SocketAddr, path: &str) -> Result<(u16, String)> {
    let (mut stream, mut answer) = (TcpStream::connect(address)?, String::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").context("the answer has no body")?;
    Ok((head.split(' ').nth(1).context("the answer has no status")?.parse()?, body.to_owned()))
}

/// Copies of the first build up to `last`, and a history in which its bundles keep changing.
fn history(last: usize) -> String {
    format!(
        "INSERT INTO builds (project_id, platform, snapshot_id, rules_digest, partial, priority, notes, state, finished_at, history)
         SELECT project_id, platform, snapshot_id, rules_digest, false, 0, notes, state, now(), 'recorded'
         FROM builds, generate_series(2, {last});
         INSERT INTO build_rows (build_id, layout_id, action_id, run_id, position, slot, level, blockers, cached, verify, state, dependants)
         SELECT build, layout_id, action_id, run_id, position, slot, level, 0, true, false, state, '{{}}'
         FROM generate_series(2, {last}) build, build_rows ORDER BY build, position;
         INSERT INTO history_builds (track_id, build_id, created_at, found_keys)
         SELECT id, build, now(), '{{}}' FROM history_tracks, generate_series(2, {last}) build;
         INSERT INTO history_versions (track_id, build_id, name, size, wasted_bytes, changed, unprovoked,
             verdict, digest, action_key, edited, edited_sizes)
         SELECT track_id, build, name, size, size * 0.95, true, false, verdict, digest, action_key,
             ARRAY[name || '.asset'], ARRAY[size / 20]
         FROM history_versions, generate_series(2, {last}) build WHERE (build + id) % {PERIOD} = 0 ORDER BY build, id;
         UPDATE history_versions v SET until_build = later.build, needs_contents = false
         FROM (SELECT id, lead(build_id) OVER (PARTITION BY name ORDER BY build_id) AS build FROM history_versions) later
         WHERE later.id = v.id AND later.build IS NOT NULL;
         ANALYZE;"
    )
}
