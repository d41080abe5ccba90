//! What a submission gives each of its builders.

use std::collections::BTreeMap;

use bundlefarm_model::{
    Action, BuildSpec, Builder, BuilderName, Digest, PlannedAction, ProjectId, Rules,
};
use bundlefarm_plan::BuilderWork;
use sqlx::PgConnection;

use crate::database::{bytea, column};
use crate::error::Result;

pub(crate) struct BuilderUse {
    pub(super) name: BuilderName,
    /// Alike for builds that can share an import cache.
    workspace: Digest,
    unkeyed: Digest,
    /// The project's, if its command is accepted.
    settings: Option<Builder>,
    pub(super) parts: Vec<(Digest, Vec<u8>)>,
    /// Of all its parts, since any launch may be given a companion or the whole project.
    pub(super) sources: Vec<Digest>,
}

/// Leaves the builders to the workers' own configuration.
pub(super) fn refuse_commands(rules: &mut Rules) {
    rules.config.builders.values_mut().for_each(|builder| builder.command.clear());
}

impl BuilderUse {
    pub(super) fn all<'a>(
        rules: &Rules,
        work: &BuilderWork,
        actions: impl Iterator<Item = &'a PlannedAction>,
    ) -> Vec<Self> {
        let mut specs = BTreeMap::<_, Vec<&BuildSpec>>::new();
        for planned in actions {
            if let Action::Build(spec) = &planned.action {
                specs.entry(&spec.builder).or_default().push(spec);
            }
        }
        let one = |(name, specs): (&BuilderName, Vec<&BuildSpec>)| {
            let (builder, unkeyed) = (rules.config.builders.get(name)?, *work.unkeyed.get(name)?);
            let parts = work.closure(specs.iter().flat_map(|spec| spec.parts()).chain([unkeyed]));
            let files = parts.iter().flat_map(|(_, encoded)| &encoded.part.files);
            let identity = format!("{name}/{}/{}", rules.platform, builder.version);
            Some(Self {
                name: name.clone(),
                workspace: Digest::of(identity.as_bytes()),
                unkeyed,
                settings: (!builder.command.is_empty()).then(|| builder.clone()),
                sources: files.map(|file| file.digest).collect(),
                parts: column(&parts, |(digest, encoded)| (*digest, encoded.json.clone())),
            })
        };
        specs.into_iter().filter_map(one).collect()
    }

    pub(crate) async fn record(
        &self,
        db: &mut PgConnection,
        project: ProjectId,
        build: i64,
    ) -> Result<()> {
        let settings = self.settings.as_ref();
        sqlx::query(
            "INSERT INTO build_builders (build_id, builder, workspace, unkeyed, parts, settings, seats, deadline_seconds)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(build)
        .bind(self.name.as_str())
        .bind(format!("{}-{:.12}", project.0, self.workspace))
        .bind(self.unkeyed.0)
        .bind(bytea(&column(&self.parts, |part| part.0)))
        .bind(settings.map(serde_json::to_vec).transpose()?)
        .bind(settings.and_then(|own| own.seats).map(|seats| i32::from(seats.get())))
        .bind(settings.map(|own| own.deadline.0.as_secs() as i32))
        .execute(db)
        .await?;
        Ok(())
    }
}
