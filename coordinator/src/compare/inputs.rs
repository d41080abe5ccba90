//! What a bundle was made from, in one shape for built-in formats and builders.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bundlefarm_model::{Action, BuildSpec, BundleSpec, Digest, Entry, Part, ProjectId};
use serde_json::Value;
use sqlx::PgConnection;

use super::contents::BuiltBundle;
use crate::error::Result;

pub(super) struct Inputs {
    /// A format or a builder.
    pub builder: String,
    pub version: String,
    pub options: BTreeMap<String, String>,
    pub files: Files,
    /// Those that a builder declares for all its bundles.
    pub shared_files: Arc<Files>,
}

#[derive(Default)]
pub(super) struct Files(BTreeMap<String, Digest>);

impl Files {
    fn add(&mut self, entries: &[Entry]) {
        self.0.extend(entries.iter().map(|entry| (entry.path.to_string(), entry.digest)));
    }

    pub fn edited_since(&self, old: &Self) -> Vec<&str> {
        let edited =
            self.0.iter().filter(|&(path, new)| old.0.get(path).is_some_and(|old| old != new));
        edited.map(|(path, _)| path.as_str()).collect()
    }

    /// Edited, added or removed.
    pub fn changed_since<'a>(&'a self, old: &'a Self) -> Vec<&'a str> {
        let new = self.0.iter().filter(|&(path, new)| old.0.get(path) != Some(new));
        let gone = old.0.iter().filter(|(path, _)| !self.0.contains_key(*path));
        new.chain(gone).map(|(path, _)| path.as_str()).collect()
    }
}

pub(super) struct InputReader {
    project: ProjectId,
    /// The bundles of a unit or an import have one action.
    latest: Option<(Vec<u8>, Option<Arc<Action>>)>,
    shared_files: HashMap<Digest, Arc<Files>>,
}

impl InputReader {
    pub fn new(project: ProjectId) -> Self {
        Self { project, latest: None, shared_files: HashMap::new() }
    }

    /// `None` for an imported bundle.
    pub async fn read(
        &mut self,
        db: &mut PgConnection,
        bundle: &BuiltBundle,
    ) -> Result<Option<Inputs>> {
        let slot = bundle.slot as usize;
        Ok(match self.action(db, &bundle.action_key).await?.as_deref() {
            Some(Action::Write(specs)) => specs.get(slot).map(of_format).transpose()?,
            Some(Action::Build(spec)) => Some(self.of_builder(db, spec, slot).await?),
            None => None,
        })
    }

    async fn action(&mut self, db: &mut PgConnection, key: &[u8]) -> Result<Option<Arc<Action>>> {
        if let Some((_, action)) = self.latest.as_ref().filter(|(latest, _)| latest == key) {
            return Ok(action.clone());
        }
        let body =
            sqlx::query_scalar("SELECT body FROM actions WHERE project_id = $1 AND key = $2");
        let body: Option<Vec<u8>> = body.bind(self.project.0).bind(key).fetch_optional(db).await?;
        let action = body.and_then(|body| Action::decode(&body).ok()).map(Arc::new);
        self.latest = Some((key.to_vec(), action.clone()));
        Ok(action)
    }

    async fn of_builder(
        &mut self,
        db: &mut PgConnection,
        spec: &BuildSpec,
        slot: usize,
    ) -> Result<Inputs> {
        let mut options = as_options(serde_json::to_value(spec)?);
        options.retain(|name, _| {
            !["builder", "version", "options", "inputs", "bundles"].contains(&&**name)
        });
        options.extend(spec.options.iter().map(|(name, value)| (name.clone(), value.to_string())));
        let mut files = Files::default();
        let own: Vec<_> = spec.bundles.get(slot).into_iter().flat_map(|it| it.parts()).collect();
        self.parts(db, &own).await?.iter().for_each(|part| files.add(&part.files));

        if !self.shared_files.contains_key(&spec.inputs) {
            let (mut shared, mut wanted) = (Files::default(), vec![spec.inputs]);
            while !wanted.is_empty() {
                let parts = self.parts(db, &wanted).await?;
                parts.iter().for_each(|part| shared.add(&part.files));
                wanted = parts.into_iter().flat_map(|part| part.needs).collect();
            }
            self.shared_files.insert(spec.inputs, Arc::new(shared));
        }
        Ok(Inputs {
            builder: format!("the builder {}", spec.builder),
            version: format!("{:?}", spec.version),
            options,
            files,
            shared_files: self.shared_files[&spec.inputs].clone(),
        })
    }

    async fn parts(&self, db: &mut PgConnection, digests: &[Digest]) -> Result<Vec<Part>> {
        let bodies = crate::queue::parts(db, self.project, digests).await?;
        bodies.iter().map(|body| Ok(serde_json::from_slice(body)?)).collect()
    }
}

fn of_format(spec: &BundleSpec) -> Result<Inputs> {
    let (format, mut files) = (spec.recipe.format(), Files::default());
    let mut options = as_options(serde_json::to_value(&spec.recipe)?[format.as_str()].take());
    // The plan sets these, not the user.
    options.remove("dependencies");
    files.add(&spec.entries);
    let version = spec.revision.to_string();
    Ok(Inputs {
        builder: format.to_string(),
        version,
        options,
        files,
        shared_files: Arc::default(),
    })
}

fn as_options(fields: Value) -> BTreeMap<String, String> {
    let fields = fields.as_object().into_iter().flatten();
    fields.map(|(name, value)| (name.clone(), value.to_string())).collect()
}
