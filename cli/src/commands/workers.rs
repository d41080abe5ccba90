use bundlefarm_model::WorkerName;
use bundlefarm_proto::v1;
use bundlefarm_proto::v1::fleet_service_client::FleetServiceClient;
use serde_json::{Value, json};

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;

/// List the farm's workers, drain one, or revoke its outputs
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Also list workers that are gone
    #[arg(long)]
    all: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the workers, as with no subcommand
    List,
    /// Let a worker finish what it holds, and give it nothing new
    Drain { name: WorkerName },
    /// Give a drained worker tasks again
    Resume { name: WorkerName },
    /// Drain a faulty worker, and drop its outputs from the cache and its runs from later verdicts
    Revoke { name: WorkerName },
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let client = global.farm.connect().await?;
        let mut fleet = FleetServiceClient::new(client.connection().transport());
        let (result, line) = match &self.action {
            None | Some(Action::List) => {
                let listed = fleet.list_workers(v1::ListWorkersRequest { all: self.all }).await?;
                return print(listed.get_ref(), global.json).map(|()| Exit::Done);
            }
            Some(action @ (Action::Drain { name } | Action::Resume { name })) => {
                let resume = matches!(action, Action::Resume { .. });
                fleet
                    .drain_worker(v1::DrainWorkerRequest { name: name.to_string(), resume })
                    .await?;
                let state = if resume { "takes tasks again" } else { "takes no new tasks" };
                (json!({ "name": name, "draining": !resume }), format!("{name} {state}."))
            }
            Some(Action::Revoke { name }) => {
                let request = v1::RevokeWorkerRequest { name: name.to_string() };
                let v1::RevokeWorkerResponse { runs, dropped } =
                    fleet.revoke_worker(request).await?.into_inner();
                let line = format!(
                    "Revoked {} of {name}, and dropped {} from the cache. \
                     It takes no tasks until `bundlefarm workers resume {name}`.",
                    output::counted(runs as usize, "run"),
                    output::counted(dropped as usize, "output"),
                );
                (json!({ "name": name, "runs": runs, "dropped": dropped }), line)
            }
        };
        match global.json {
            true => output::print_json(&result)?,
            false => output::print(|out| writeln!(out, "{line}"))?,
        }
        Ok(Exit::Done)
    }
}

fn print(listed: &v1::ListWorkersResponse, as_json: bool) -> Result<()> {
    let v1::ListWorkersResponse { workers, conflicts } = listed;
    if as_json {
        let worker =
            |v1::WorkerStatus { name, state, offers, jobs, running_tasks, sickness }: &_| json!({ "name": name, "state": state, "offers": offers, "jobs": jobs, "running_tasks": running_tasks, "sickness": sickness });
        return output::print_json(
            &json!({ "workers": Value::from_iter(workers.iter().map(worker)), "conflicts": conflicts }),
        );
    }
    let row = |worker: &v1::WorkerStatus| {
        // Each builder is offered with and without its machine; the longest form says it all.
        let builders = worker
            .offers
            .iter()
            .filter(|offer| !worker.offers.iter().any(|other| is_shorter_form(offer, other)));
        let builders: Vec<_> =
            builders.filter_map(|offer| offer.strip_prefix("builder ")).collect();
        let (jobs, tasks) = (worker.jobs.to_string(), worker.running_tasks.to_string());
        vec![worker.name.clone(), worker.state.clone(), jobs, tasks, builders.join("; ")]
    };
    let rows: Vec<_> = workers.iter().map(row).collect();
    let header = ["worker", "state", "jobs", "tasks", "builders"];
    output::print(|out| {
        output::write_table(out, &header, &rows)?;
        conflicts.iter().try_for_each(|line| writeln!(out, "warning: {line}"))?;
        let mut sick = workers.iter().filter_map(|it| Some((&it.name, it.sickness.as_ref()?)));
        sick.try_for_each(|(name, cause)| writeln!(out, "{name} is sick: {cause}"))
    })
}

fn is_shorter_form(offer: &str, other: &str) -> bool {
    offer != other && offer.split(" on ").all(|part| other.split(" on ").any(|own| own == part))
}
