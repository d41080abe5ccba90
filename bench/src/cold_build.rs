//! A build on a running but empty farm, against the script that a studio would write instead.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::cluster::json;
use crate::farm::{LocalFarm, Product};
use crate::measure::{Samples, alternate, output, timed};
use crate::report::{Row, Unit};
use crate::setup::{GAME, Setup};

const PEER: &str = "`ninja -j2`, `zip -X -6`, `md5sum`";

/// The part that `plan --json` and `manifest.json` share.
#[derive(Deserialize, PartialEq)]
struct BundleList {
    bundles: Vec<Bundle>,
}

#[derive(Deserialize, PartialEq)]
struct Bundle {
    name: String,
    assets: Vec<String>,
}

struct Outcome {
    wall: f64,
    bytes: f64,
}

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    setup.bundlefarm()?;
    let mut rows = Vec::new();
    for project in &setup.projects {
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        rows.extend(compare(setup, &name, project)?);
    }
    rows.extend(compare(setup, "generated project", &setup.project(GAME)?)?);
    rows.push(with_zstd(setup)?);
    Ok(rows)
}

fn with_zstd(setup: &Setup) -> Result<Row> {
    let (project, folder) = (setup.project(GAME)?, setup.folder()?);
    let config = folder.path().join("zstd.toml");
    fs_err::write(&config, "name = 'game'\ncompression = 'zstd'")?;
    let ours = || {
        let farm = LocalFarm::start(setup)?;
        let before = farm.cpu_seconds()?;
        let options = ["--config", &config.to_string_lossy()];
        let ((), command) = timed(|| farm.product.build_cold(&project, &options))?;
        // The farm records the build's history once it has answered, and this waits for that.
        output(farm.product.command("report").args(["stability", "--project", "game"]))?;
        Ok(command.cpu + farm.cpu_seconds()? - before)
    };
    let tar = || {
        let mut shell = Command::new("sh");
        shell.args(["-c", "tar -c -C \"$0\" . | zstd -3 > all.tar.zst"]).arg(&project);
        Ok(timed(|| output(shell.current_dir(&folder)))?.1.cpu)
    };
    let (ours, tar) = alternate(setup.runs, ours, tar)?;
    let row =
        Row::new("the same with zstd, CPU of all processes", Unit::Seconds, ours.median(|&it| it));
    Ok(row.against("`tar` into `zstd -3`", tar.median(|&it| it)).at_most(1.8))
}

fn compare(setup: &Setup, name: &str, project: &Path) -> Result<Vec<Row>> {
    eprintln!("building {name}");
    // Planning reads every file, so both sides start with a warm page cache.
    let plan = output(Product::new(setup)?.command("plan").arg(project).arg("--json"))?;
    let layout: BundleList = serde_json::from_slice(&plan)?;
    let assets = layout.bundles.iter().flat_map(|bundle| &bundle.assets);
    let sizes = assets.map(|asset| Ok(fs_err::metadata(project.join(asset))?.len()));
    let megabytes = sizes.sum::<Result<u64>>()? as f64 / 1e6;
    let (farm, ninja) = alternate(
        setup.runs,
        || with_farm(setup, project, &layout, "off"),
        || with_ninja(setup, project, &layout),
    )?;
    let verified = Samples::take(setup.runs, || with_farm(setup, project, &layout, "changed"))?;
    let ninja_seconds = ninja.median(|run| run.wall);
    let work = format!("cold build, {name} ({megabytes:.0} MB, {} bundles)", layout.bundles.len());
    Ok(vec![
        Row::new(work, Unit::Seconds, farm.median(|run| run.wall))
            .against(PEER, ninja_seconds)
            // Fixed costs show in a small project.
            .at_most(if megabytes < 20.0 { 1.0 } else { 0.5 }),
        Row::new("the same, verified", Unit::Seconds, verified.median(|run| run.wall))
            .against("that ninja", ninja_seconds)
            .at_most(1.0),
        Row::new("size of its bundles", Unit::Bytes, farm.median(|run| run.bytes))
            .against("`zip -X -6`", ninja.median(|run| run.bytes))
            .at_most(1.02),
    ])
}

fn with_farm(setup: &Setup, project: &Path, layout: &BundleList, verify: &str) -> Result<Outcome> {
    let (farm, out) = (LocalFarm::start(setup)?, setup.folder()?);
    let mut build = farm.product.command("build");
    build.arg(project).args(["--verify", verify, "--out"]).arg(out.path());
    let (summary, cost) = timed(|| json(&mut build))?;
    ensure!(summary["cached"] == 0, "a cold build reused bundles");
    let built: BundleList =
        serde_json::from_slice(&fs_err::read(out.path().join("manifest.json"))?)?;
    ensure!(built == *layout, "the build's bundles differ from the plan that the peer was given");
    output(Command::new("md5sum").args(["--check", "--quiet", "MD5SUMS"]).current_dir(&out))?;
    Ok(Outcome { wall: cost.wall, bytes: size_of_zips(out.path())? })
}

fn with_ninja(setup: &Setup, project: &Path, layout: &BundleList) -> Result<Outcome> {
    let out = setup.folder()?;
    // Paths travel in variables and list files, so nothing in them needs quoting.
    let mut script = String::from(
        "rule bundle\n  command = (cd \"$$PROJECT\" && zip -q -X -6 -nw \"$$OUT/$out\" -@) < $in \
         && md5sum $out > $out.md5\n",
    );
    for (number, bundle) in layout.bundles.iter().enumerate() {
        fs_err::write(out.path().join(format!("{number}.list")), bundle.assets.join("\n"))?;
        writeln!(script, "build {number}.zip: bundle {number}.list")?;
    }
    fs_err::write(out.path().join("build.ninja"), script)?;
    let mut ninja = Command::new("ninja");
    ninja.arg("-j2").current_dir(&out).env("PROJECT", project).env("OUT", out.path());
    let (printed, cost) = timed(|| output(&mut ninja))?;
    let printed = String::from_utf8_lossy(&printed);
    ensure!(!printed.contains("zip warning"), "zip left files out: {printed}");
    Ok(Outcome { wall: cost.wall, bytes: size_of_zips(out.path())? })
}

fn size_of_zips(folder: &Path) -> Result<f64> {
    let mut bytes = 0;
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "zip") {
            bytes += entry.metadata()?.len();
        }
    }
    ensure!(bytes > 0, "the build left no zip files in {}", folder.display());
    Ok(bytes as f64)
}
