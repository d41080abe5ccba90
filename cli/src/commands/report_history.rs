use std::io::Write;

use bundlefarm_model::{Platform, ProjectName};
use bundlefarm_proto::v1;

use super::Global;
use crate::build_name::{BuildArg, Newest};
use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::reports::history::{Answer, Changes};
use crate::reports::patch::Patch;

#[derive(Debug, clap::Subcommand)]
pub enum Question {
    /// How the size of all bundles, of one or of a chunk moved over the last builds, and why
    Sizes {
        #[command(flatten)]
        track: TrackArgs,
        /// Only this bundle
        #[arg(long, value_name = "NAME", conflicts_with = "chunk")]
        bundle: Option<String>,
        /// Only this chunk
        #[arg(long, value_name = "ID")]
        chunk: Option<u32>,
        /// How many of the newest builds
        #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=500))]
        last: u32,
        #[command(flatten)]
        format: FormatArg,
    },
    /// Which builds hold an asset, in which bundle, and whether players have it
    Asset {
        /// Its path or the end of it, with or without the extension
        asset: String,
        #[command(flatten)]
        track: TrackArgs,
        #[command(flatten)]
        format: FormatArg,
    },
    /// What a build changed. For a branch, that is its last build which succeeded
    Changes {
        #[command(flatten)]
        build: BuildArg,
        /// Compare with this build [default: the one before it]
        #[arg(long, value_name = "BUILD")]
        baseline: Option<String>,
        /// List every bundle, with its 20 largest causes
        #[arg(long)]
        detail: bool,
        #[command(flatten)]
        format: FormatArg,
    },
    /// Where a build's time went: upload, queue, start-up, building and verifying
    Timing {
        #[command(flatten)]
        build: BuildArg,
        #[command(flatten)]
        format: FormatArg,
    },
}

#[derive(Debug, clap::Args)]
pub struct TrackArgs {
    /// The project [default: the one that was built last]
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// The platform [default: the one that was built last]
    #[arg(long)]
    platform: Option<Platform>,
    /// The branch [default: main or master, or else the one that was built last]
    #[arg(long)]
    branch: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct FormatArg {
    /// How to print it
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
}

impl TrackArgs {
    fn message(self) -> Option<v1::HistoryTrack> {
        let (project, platform) =
            (self.project.map(|it| it.to_string()), self.platform.map(|it| it.to_string()));
        Some(v1::HistoryTrack { project, platform, branch: self.branch })
    }
}

impl FormatArg {
    fn print(&self, answer: &impl Answer, global: &Global) -> Result<()> {
        match if global.json { Format::Json } else { self.format } {
            Format::Json => output::print_json(answer),
            Format::Table => output::print(|out| answer.write_text(out)),
            Format::Csv => output::print(|out| {
                let mut csv = csv::Writer::from_writer(out as &mut dyn Write);
                answer.write_csv(&mut csv)?;
                csv.flush()
            }),
        }
    }
}

impl Question {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let mut reports = client.connection().reports();
        match self {
            Self::Sizes { track, bundle, chunk, last, format } => {
                let request = v1::GetSizeTrendRequest {
                    track: track.message(),
                    bundle,
                    chunk,
                    last: Some(last),
                };
                format.print(reports.get_size_trend(request).await?.get_ref(), global)
            }
            Self::Asset { asset, track, format } => {
                let request = v1::TraceAssetRequest { track: track.message(), asset };
                format.print(reports.trace_asset(request).await?.get_ref(), global)
            }
            Self::Timing { build, format } => {
                let build_id = build.find(&client, Newest::Submitted).await?.into();
                format.print(
                    reports.get_timing(v1::GetTimingRequest { build_id }).await?.get_ref(),
                    global,
                )
            }
            Self::Changes { build, baseline, detail, format } => {
                let id = build.find(&client, Newest::Succeeded).await?;
                let old = client
                    .find_baseline(id, baseline.as_deref().unwrap_or_default(), Vec::new())
                    .await?;
                let old = old.ok_or_else(|| {
                    Failure::bad_input(format_args!(
                        "build {id} has no earlier build to compare with"
                    ))
                })?;
                let (baseline, new, changes) =
                    tokio::try_join!(client.build(old), client.build(id), client.compare(old, id))?;
                let size = match new.size {
                    Some(size) => size,
                    None => client
                        .bundles(id, false)
                        .await?
                        .iter()
                        .filter_map(v1::Bundle::total_size)
                        .sum(),
                };
                let (v1::Build { id, branch, revision, partial, .. }, patch) =
                    (new, Patch::new(&baseline, size, changes)?);
                format.print(
                    &Changes { id, branch, revision, partial, patch, is_detailed: detail },
                    global,
                )
            }
        }?;
        Ok(Exit::Done)
    }
}
