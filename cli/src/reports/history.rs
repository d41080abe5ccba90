//! Answers about history, as text and as CSV.

use std::io::{self, Write};

use bundlefarm_model::{Growth, and_more};
use bundlefarm_plan::spreadsheet_text;
use bundlefarm_proto::v1;
use serde::Serialize;

use crate::output::{self, bytes, counted};
use crate::reports::patch::Patch;

/// Its JSON is the value itself.
pub trait Answer: Serialize {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;

    fn write_csv(&self, csv: &mut Csv) -> csv::Result<()>;
}

pub type Csv<'a> = csv::Writer<&'a mut dyn Write>;

fn track(track: &Option<v1::HistoryTrack>) -> String {
    let track = track.clone().unwrap_or_default();
    let branch = Some(track.branch()).filter(|it| !it.is_empty()).unwrap_or("no branch");
    format!("{} ({}, {branch})", track.project(), track.platform())
}

/// "12 (3f9a2c1)".
fn build(build: &Option<v1::PastBuild>) -> String {
    match build {
        Some(v1::PastBuild { id, revision: Some(revision), .. }) => format!("{id} ({revision})"),
        other => other.clone().unwrap_or_default().id,
    }
}

fn id_and_revision(build: &Option<v1::PastBuild>) -> (String, String) {
    let build = build.clone().unwrap_or_default();
    (build.id.clone(), spreadsheet_text(build.revision()))
}

fn jumps(point: &v1::SizePoint) -> String {
    let bundle = |it: &v1::BundleGrowth| {
        let assets =
            Vec::from_iter(it.assets.iter().map(|it| format!("{} {}", it.path, Growth(it.growth))));
        let assets =
            if assets.is_empty() { String::new() } else { format!(" ({})", assets.join(", ")) };
        format!("{} {}{assets}", it.name, Growth(it.growth))
    };
    Vec::from_iter(point.bundles.iter().map(bundle).chain(and_more(point.omitted_bundles as usize)))
        .join("; ")
}

impl Answer for v1::GetSizeTrendResponse {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "Sizes in the last {} of {}\n",
            counted(self.builds.len(), "build"),
            track(&self.track)
        )?;
        let row = |point: &v1::SizePoint| {
            let growth = point.growth.map(|bytes| Growth(bytes).to_string()).unwrap_or_default();
            let when = point.build.clone().unwrap_or_default().created_at;
            vec![build(&point.build), when, bytes(point.size), growth, jumps(point)]
        };
        let header = ["build", "created", "size", "growth", "mostly from"];
        output::write_table(out, &header, &Vec::from_iter(self.builds.iter().map(row)))
    }

    fn write_csv(&self, csv: &mut Csv) -> csv::Result<()> {
        csv.write_record(["build", "revision", "created_at", "size", "growth", "mostly_from"])?;
        self.builds.iter().try_for_each(|point| {
            let when = point.build.clone().unwrap_or_default().created_at;
            csv.serialize((
                id_and_revision(&point.build),
                when,
                point.size,
                point.growth,
                spreadsheet_text(&jumps(point)),
            ))
        })
    }
}

impl Answer for v1::TraceAssetResponse {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{} in {}\n", self.asset, track(&self.track))?;
        let row = |stay: &v1::Stay| {
            let first =
                build(&stay.first) + if stay.is_from_the_start { " or earlier" } else { "" };
            let gone = if stay.gone.is_some() { build(&stay.gone) } else { "still there".into() };
            vec![stay.bundle.clone(), first, build(&stay.last), gone]
        };
        match &self.stays[..] {
            [] => writeln!(
                out,
                "No build of this branch held it, but one of another branch or platform did."
            ),
            stays => output::write_table(
                out,
                &["bundle", "from build", "to build", "gone in"],
                &Vec::from_iter(stays.iter().map(row)),
            ),
        }?;
        writeln!(out)?;
        if self.live.is_empty() {
            writeln!(out, "The farm knows of no live release for this platform.")?;
        }
        self.live.iter().try_for_each(|it| writeln!(out, "{}", it.in_words()))
    }

    fn write_csv(&self, csv: &mut Csv) -> csv::Result<()> {
        let header = "asset bundle first_build first_revision last_build last_revision gone_build gone_revision live_on";
        csv.write_record(header.split(' '))?;
        self.stays.iter().try_for_each(|stay| {
            let live = self
                .live
                .iter()
                .filter(|it| it.bundles.contains(&stay.bundle))
                .map(|it| it.channel.as_str());
            let builds = [&stay.first, &stay.last, &stay.gone].map(id_and_revision);
            csv.serialize((
                spreadsheet_text(&self.asset),
                spreadsheet_text(&stay.bundle),
                builds,
                Vec::from_iter(live).join("|"),
            ))
        })
    }
}

fn phases(timing: &v1::GetTimingResponse) -> impl Iterator<Item = (&str, f64)> {
    let v1::GetTimingResponse { upload, queue, start_up, building, verifying, other, .. } = *timing;
    let own = [
        ("queue", queue),
        ("start-up", start_up),
        ("building", building),
        ("verifying", verifying),
        ("other", other),
    ];
    upload.map(|seconds| ("upload", seconds)).into_iter().chain(own)
}

impl Answer for v1::GetTimingResponse {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let seconds = |time: f64| format!("{time:.1}");
        let rows =
            Vec::from_iter(phases(self).map(|(phase, time)| vec![phase.to_owned(), seconds(time)]));
        output::write_table(out, &["phase", "seconds"], &rows)?;
        if self.critical_path.is_empty() {
            return writeln!(out, "\nNo worker finished anything for this build.");
        }
        let row = |step: &v1::CriticalStep| {
            let own = step.bundle_seconds.map(|time| format!(" ({time:.1} s)")).unwrap_or_default();
            let times = [step.queued, step.start_up, step.seconds].map(seconds);
            [
                &[step.kind.clone(), step.worker.clone()],
                &times[..],
                &[step.bundles.to_string(), step.name.clone() + &own],
            ]
            .concat()
        };
        writeln!(out, "\nThe critical path, on which each step waited for the one before it:\n")?;
        let header = ["kind", "worker", "queued", "start-up", "ran", "bundles", "slowest"];
        output::write_table(out, &header, &Vec::from_iter(self.critical_path.iter().map(row)))
    }

    fn write_csv(&self, csv: &mut Csv) -> csv::Result<()> {
        csv.write_record(["phase", "seconds"])?;
        phases(self).try_for_each(|phase| csv.serialize(phase))
    }
}

/// What one build changed.
#[derive(Serialize)]
pub struct Changes {
    pub id: String,
    pub branch: Option<String>,
    pub revision: Option<String>,
    /// Only the bundles that it was asked for are compared.
    pub partial: bool,
    pub patch: Patch,
    #[serde(skip)]
    pub is_detailed: bool,
}

impl Answer for Changes {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        const BUNDLES: usize = 15;
        const WIDTH: usize = 160;
        let labels =
            String::from_iter(self.branch.iter().chain(&self.revision).map(|it| format!(", {it}")));
        writeln!(out, "Build {}{labels}: {}", self.id, self.patch.headline())?;
        self.patch.figures().iter().try_for_each(|figure| writeln!(out, "  {figure}"))?;
        if self.partial {
            writeln!(out, "  it was made with --only, so the other bundles were not compared")?;
        }
        writeln!(out)?;
        if self.is_detailed {
            let mut lines = self.patch.lines(usize::MAX).into_iter();
            return lines.try_for_each(|line| {
                writeln!(out, "{}", line.replacen("): ", ")\n  ", 1).replace("; ", "\n  "))
            });
        }
        let lines = self.patch.lines(1);
        lines
            .iter()
            .take(BUNDLES)
            .try_for_each(|line| writeln!(out, "{}", console::truncate_str(line, WIDTH, "…")))?;
        output::write_more(out, lines.len().saturating_sub(BUNDLES), "--detail lists them all")
    }

    fn write_csv(&self, csv: &mut Csv) -> csv::Result<()> {
        csv.write_record(["bundle", "change", "old_size", "new_size", "wasted_bytes", "why"])?;
        self.patch.changes.iter().try_for_each(|it| {
            let v1::BundleChange { name, change, old_size, new_size, wasted_bytes, .. } =
                &it.bundle;
            csv.serialize((
                spreadsheet_text(name),
                change,
                old_size,
                new_size,
                wasted_bytes,
                spreadsheet_text(&it.reason(usize::MAX)),
            ))
        })
    }
}
