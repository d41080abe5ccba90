use std::io::{self, Write};

use bundlefarm_model::BundleName;
use bundlefarm_proto::v1::fleet_service_client::FleetServiceClient;
use bundlefarm_proto::{MAX_FARM_MESSAGE_BYTES, required, v1};
use serde_json::json;

use super::Global;
use crate::build_name::{BuildArg, Newest};
use crate::failure::{Exit, Result};
use crate::output;

/// Show what builders printed for a build
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    build: BuildArg,
    /// Only the launches that made or verified this bundle, even for an earlier build
    #[arg(long, value_name = "NAME")]
    bundle: Option<BundleName>,
    /// Go on printing until the build has ended
    #[arg(long, short, conflicts_with = "json")]
    follow: bool,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let fleet = FleetServiceClient::new(client.connection().transport());
        let request = v1::ListLaunchesRequest {
            build_id: self.build.find(&client, Newest::Submitted).await?.to_string(),
            follow: self.follow,
            bundle: self.bundle.map(|name| name.to_string()).unwrap_or_default(),
        };
        let mut fleet = fleet.max_decoding_message_size(MAX_FARM_MESSAGE_BYTES);
        let mut answers = fleet.list_launches(request).await?.into_inner();
        let (mut launches, mut count, mut shown) = (Vec::new(), 0, None);
        while let Some(answer) = answers.message().await? {
            let launch = required(answer.launch, "launch")?;
            count += 1;
            if global.json {
                let v1::LaunchRecord { id, builder, kind, worker, outcome, warm, .. } = &launch;
                launches.push(json!({
                    "id": id, "builder": builder, "kind": kind, "worker": worker, "outcome": outcome,
                    "warm": warm, "started_at": launch.started_at, "seconds": launch.seconds,
                    "bundles": launch.bundles, "log": launch.log,
                }));
            } else if !launch.log.is_empty() || launch.outcome != "running" || !self.follow {
                // Launches that run together take turns, and one that ends says how.
                let own = Some((launch.id.clone(), launch.outcome.clone()));
                let is_new = std::mem::replace(&mut shown, own.clone()) != own;
                output::print(|out| write_launch(out, &launch, is_new))?;
            }
        }
        if global.json {
            output::print_json(&json!({ "launches": launches }))?;
        } else if count == 0 {
            output::remark("No builder ran for that. For a cache hit, --bundle NAME has the log.");
        }
        Ok(Exit::Done)
    }
}

fn write_launch(
    out: &mut dyn Write,
    launch: &v1::LaunchRecord,
    with_heading: bool,
) -> io::Result<()> {
    let v1::LaunchRecord { builder, kind, worker, outcome, started_at, seconds, .. } = launch;
    let bundles = match launch.bundles.as_slice() {
        few @ ([_] | [_, _] | [_, _, _]) => few.join(", "),
        many => output::counted(many.len(), "bundle"),
    };
    let warmth = launch.warm.map_or("", |warm| if warm { ", warm" } else { ", cold" });
    if with_heading {
        writeln!(
            out,
            "== {started_at} {builder} on {worker}{warmth}: {kind} {bundles}: {outcome}, {seconds:.1} s"
        )?;
    }
    // A log must not steer the reader's terminal.
    let log = anstream::adapter::strip_str(&launch.log)
        .to_string()
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    write!(out, "{}", log.replace(|c: char| c.is_control() && !"\n\t".contains(c), ""))
}
