//! Looks up what bundle settings name, and says why something is not there.

use std::collections::HashMap;

use bundlefarm_model::{AssetPath, Guid};

use super::assets::Pair;
use super::settings::SettingsFile;

/// What was wrong with the settings, a sentence each.
#[derive(Default)]
pub(super) struct Faults {
    /// Unity would build the same bundles.
    pub warnings: Vec<String>,
    /// Bundles may be missing or wrong.
    pub unreadable: Vec<String>,
}

pub(super) enum Found<'a> {
    Settings(&'a AssetPath, &'a SettingsFile),
    /// A sound asset of another kind.
    Other(&'a AssetPath),
    /// Holds a sentence that starts with a path.
    Unreadable(String),
    Gone,
}

impl Found<'_> {
    /// Why this is not the `what` that was looked for, as the end of a sentence that names it.
    pub fn describe(&self, what: &str, guid: Guid) -> String {
        match self {
            Self::Settings(path, _) | Self::Other(path) => {
                format!("the {what} {path}, which does not read as one")
            }
            Self::Unreadable(problem) => format!("the {what} {guid}, but {problem}"),
            Self::Gone => format!("the {what} {guid}, which no .meta has"),
        }
    }
}

pub(super) struct Lookup<'a> {
    by_guid: HashMap<Guid, &'a Pair<'a>>,
    /// The metas with a conflict, by each guid that lost to their first.
    rivals: HashMap<Guid, &'a AssetPath>,
    /// The metas with no guid, by their assets' paths.
    blank: HashMap<&'a str, &'a AssetPath>,
}

impl<'a> Lookup<'a> {
    pub fn new(pairs: &'a [Pair<'a>]) -> Self {
        let (mut by_guid, mut rivals, mut blank) = (HashMap::new(), HashMap::new(), HashMap::new());
        for pair in pairs {
            let Some(meta) = pair.meta else { continue };
            match pair.guid() {
                Some(guid) => _ = by_guid.entry(guid).or_insert(pair),
                None => _ = blank.insert(pair.path.as_str(), meta.path),
            }
            let guids = meta.rare().into_iter().flat_map(|rare| &rare.rival_guids);
            rivals.extend(guids.map(|&guid| (guid, meta.path)));
        }
        Self { by_guid, rivals, blank }
    }

    pub fn settings(&self, guid: Guid) -> Found<'a> {
        let Some(pair) = self.by_guid.get(&guid) else {
            return self.hidden(guid, "").map_or(Found::Gone, Found::Unreadable);
        };
        match pair.source.map(|file| (file.settings(), file.unreadable_because())) {
            Some((Some(settings), _)) => Found::Settings(pair.path, settings),
            Some((_, Some(problem))) => Found::Unreadable(format!("{} {problem}", pair.path)),
            _ => Found::Other(pair.path),
        }
    }

    /// For a guid that no asset has, the damaged meta that should give it. An entry's address is
    /// its asset's path until someone changes it.
    pub fn hidden(&self, guid: Guid, address: &str) -> Option<String> {
        let conflict = self.rivals.get(&guid).map(|meta| format!("{meta} holds a merge conflict"));
        conflict.or_else(|| Some(format!("{} has no guid", self.blank.get(address)?)))
    }
}
