use std::time::SystemTime;

use bundlefarm_model::{Platform, ProjectName};
use bundlefarm_proto::v1;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;
use crate::reports::stability;

/// Report on a project's history of builds
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    report: Report,
}

#[derive(Debug, clap::Subcommand)]
enum Report {
    Stability(StabilityArgs),
    #[command(flatten)]
    History(super::report_history::Question),
    Html(super::report_html::Args),
}

/// Which bundles change, why, and what that costs the players
#[derive(Debug, clap::Args)]
struct StabilityArgs {
    /// The project
    #[arg(long, value_name = "NAME")]
    project: ProjectName,
    /// Only this platform's builds
    #[arg(long)]
    platform: Option<Platform>,
    /// Only this branch's builds
    #[arg(long)]
    branch: Option<String>,
    /// Only the newest N builds of each platform and branch
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// Only builds since a date (2026-03-09, UTC) or within a time (30days)
    #[arg(long, value_name = "WHEN", value_parser = unix_time)]
    since: Option<i64>,
    /// How many of the worst bundles a table or Markdown shows. JSON and CSV have them all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// How to print it
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
}

fn unix_time(text: &str) -> Result<i64, &'static str> {
    let text = text.trim();
    let time = humantime::parse_rfc3339_weak(text)
        .or_else(|_| humantime::parse_rfc3339_weak(&format!("{text} 00:00:00")));
    let ago = || {
        Some(
            SystemTime::now()
                .checked_sub(humantime::parse_duration(text).ok()?)
                .unwrap_or(SystemTime::UNIX_EPOCH),
        )
    };
    let time =
        time.ok().or_else(ago).ok_or("give a date such as 2026-03-09, or a time such as 30days")?;
    Ok(time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64))
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let args = match self.report {
            Report::Stability(args) => args,
            Report::History(question) => return question.run(global).await,
            Report::Html(args) => return args.run(global).await,
        };
        let request = v1::GetStabilityRequest {
            project: args.project.to_string(),
            platform: args.platform.map(|platform| platform.to_string()),
            branch: args.branch,
            last: args.last,
            since: args.since,
        };
        let report = global.farm.connect().await?.stability(request).await?;
        if report.builds == 0 {
            output::remark(format_args!(
                "warning: no successful build of {} is in this window",
                args.project
            ));
        }
        let view = stability::View { project: &args.project, report: &report, top: args.top };
        match if global.json { Format::Json } else { args.format } {
            Format::Json => output::print_json(&report),
            Format::Table => output::print(|out| view.write_table(out)),
            Format::Csv => output::print(|out| view.write_csv(out)),
            Format::Markdown => output::print(|out| view.write_markdown(out)),
        }?;
        Ok(Exit::Done)
    }
}
