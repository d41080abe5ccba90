//! What a local farm's builders take from this command, whichever command started the farm.

use std::collections::BTreeMap;

use bundlefarm_model::{BuildId, Config};
use bundlefarm_proto::v1;
use bundlefarm_proto::v1::fleet_service_client::FleetServiceClient;
use bundlefarm_worker::Builders;

use super::Client;
use crate::failure::{Failure, Result};

impl Client {
    /// As JSON. A cluster is sent nothing, since its workers have environments of their own.
    pub(super) async fn hosts(&self, config: &Config) -> Result<Vec<u8>> {
        let runs_here = config.builders.iter().filter(|(name, builder)| {
            self.is_local() && config.uses_builder(name) && !builder.command.is_empty()
        });
        let builders = Vec::from_iter(runs_here.map(|(name, it)| (name.clone(), it.clone())));
        if builders.is_empty() {
            return Ok(Vec::new());
        }
        let reading = tokio::task::spawn_blocking(move || {
            let hosts = builders.into_iter().map(|(name, it)| Ok((name, Builders::host_for(&it)?)));
            hosts.collect::<std::io::Result<BTreeMap<_, _>>>()
        });
        Ok(serde_json::to_vec(&reading.await?.map_err(Failure::bad_input)?)?)
    }

    /// A local farm starts no builder that has secrets before a command has done this.
    pub async fn lend_secrets(&self, build: BuildId) -> Result<()> {
        if !self.is_local() {
            return Ok(());
        }
        let mut fleet = FleetServiceClient::new(self.connection().transport());
        let request = |secrets| v1::LendSecretsRequest { build_id: build.to_string(), secrets };
        let names = fleet.lend_secrets(request(None)).await?.into_inner().names;
        if !names.is_empty() {
            let values = Builders::secrets_for(&names).map_err(Failure::bad_input)?;
            let secrets = v1::Secrets { values: values.into_iter().collect() };
            fleet.lend_secrets(request(Some(secrets))).await?;
        }
        Ok(())
    }
}
