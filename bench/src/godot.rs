//! A Godot game's first update, beside the engine's own patch export.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use bundlefarm_model::{Asset, AssetType, FileRole};
use bundlefarm_scan::{ScanOptions, scan};

use crate::measure::output;
use crate::report::{Row, Unit};
use crate::setup::Setup;
use crate::updates::Channel;

const PRESET: &str = "[preset.0]\nname=\"Linux\"\nplatform=\"Linux\"\nrunnable=true\n\
                      export_filter=\"all_resources\"\ninclude_filter=\"\"\nexclude_filter=\"\"\n\
                      patch_delta_encoding=true\n[preset.0.options]\nbinary_format/embed_pck=false\n";

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let [editor, project] = &setup.godot[..] else {
        eprintln!("leaving out Godot's patch export, which needs --godot");
        return Ok(Vec::new());
    };
    let releases = [("median", 0.5), ("largest", 1.0)];
    releases.into_iter().map(|texture| release(setup, editor, project, texture)).collect()
}

/// `texture` is a name, and a place among the project's WebP pictures by size.
fn release(setup: &Setup, editor: &Path, original: &Path, texture: (&str, f64)) -> Result<Row> {
    eprintln!("releasing a Godot game with its {} texture repainted", texture.0);
    let channel = Channel::new(setup, "")?;
    let project = channel.path("project");
    output(Command::new("cp").args(["-R", "--no-preserve=mode"]).args([original, &project]))?;
    fs_err::write(project.join("export_presets.cfg"), PRESET)?;
    let godot = || {
        let mut godot = Command::new(editor);
        godot.env("HOME", channel.path("")).args(["--headless", "--path"]).arg(&project);
        godot
    };
    let (app, patch) = (channel.path("app.pck"), channel.path("patch.pck"));
    output(godot().args(["--export-pack", "Linux"]).arg(&app))?;
    channel.publish(&project, &["--out", "shipped"])?;

    let picture = edit(&project, texture.1)?;
    let script = channel.path("repaint.gd");
    fs_err::write(&script, include_str!("../peers/repaint.gd"))?;
    output(godot().env("PICTURE", project.join(picture)).arg("--script").arg(script))?;
    output(godot().args(["--export-patch", "Linux"]).arg(&patch).arg("--patches").arg(&app))?;
    channel.publish(&project, &[])?;

    let work = format!(
        "an app's first update: a scene, a script and the {} texture edited, and a file deleted",
        texture.0
    );
    let ours = channel.update(&["--shipped", "shipped"])?.downloaded_bytes;
    let theirs = fs_err::metadata(patch)?.len() as f64;
    let row = Row::new(work, Unit::Kilobytes, ours);
    Ok(row.against("Godot's patch export with delta encoding", theirs).at_most(1.0))
}

/// Edits the main scene and a script, and deletes an unused picture. Returns the one to repaint.
fn edit(project: &Path, place: f64) -> Result<String> {
    let scan = scan(project, &ScanOptions::default())?;
    let (graph, starts) = (&scan.graph, &scan.settings.entry_points);
    let append = |asset: Option<&Asset>, line: &str| -> Result<()> {
        let file =
            project.join(asset.context("the project lacks a scene or a script")?.path.as_str());
        Ok(fs_err::write(&file, fs_err::read_to_string(&file)? + line)?)
    };
    let is_main = |it: &&Asset| it.path.extension() == "tscn" && starts.contains(&it.path);
    let node = "\n[node name=\"Added\" type=\"Node\" parent=\".\"]\n";
    append(graph.assets().iter().find(is_main), node)?;
    append(graph.assets().iter().find(|it| it.path.extension() == "gd"), "\nconst ADDED = 1\n")?;

    let mut is_used = vec![false; graph.assets().len()];
    graph
        .iter()
        .flat_map(|(from, _)| graph.edges_from(from))
        .for_each(|it| is_used[it.to.get()] = true);
    let pictures = graph.iter().filter(|(_, it)| it.asset_type == AssetType::Texture);
    let pictures = pictures.filter(|(_, it)| it.path.extension() == "webp");
    let (mut used, unused): (Vec<_>, Vec<_>) = pictures.partition(|(at, _)| is_used[at.get()]);
    let (_, deleted) = unused.first().context("the project has no unused WebP picture")?;
    for ending in ["", ".import"] {
        fs_err::remove_file(project.join(format!("{}{ending}", deleted.path)))?;
    }
    used.sort_by_key(|(_, picture)| picture.size_of(FileRole::Payload));
    let chosen = used.get((used.len().saturating_sub(1) as f64 * place) as usize);
    Ok(chosen.context("the project uses no WebP picture")?.1.path.to_string())
}
