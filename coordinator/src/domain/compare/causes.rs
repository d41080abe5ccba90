//! From what differs around a bundle to the causes of its change.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::word_enum;

use super::contents::{Contents, Edits, Moves};
use super::inputs::Inputs;

pub const MAX_CAUSES: usize = 20;

word_enum!(CauseKind, "kind of cause", {
    BuilderVersion = "builder-version",
    Option = "option",
    Moved = "moved",
    Edited = "edited",
    Added = "added",
    Removed = "removed",
    Dependency = "dependency",
    Nothing = "nothing",
    Unknown = "unknown",
});

#[derive(Debug, Clone)]
pub struct ChangeCause {
    pub kind: CauseKind,
    /// The asset or option, if it is about one.
    pub subject: Option<String>,
    /// All of it in words.
    pub text: String,
    /// What the asset takes in the bundle, or 0 if that is not known.
    pub size: u64,
}

#[derive(Default)]
pub struct Evidence {
    /// Those that are about no asset.
    general: Vec<ChangeCause>,
    edited: Vec<String>,
    came: BTreeSet<String>,
    went: BTreeSet<String>,
    /// Of each asset in the new bundle or, if it has left, in the old.
    sizes: BTreeMap<String, u64>,
    /// The cause if there is no other.
    last_resort: Option<ChangeCause>,
}

fn cause(kind: CauseKind, subject: Option<&str>, text: impl Into<String>) -> ChangeCause {
    ChangeCause { kind, subject: subject.map(str::to_owned), text: text.into(), size: 0 }
}

impl Evidence {
    pub fn of_assets(old: &Contents, new: &Contents) -> Self {
        Self {
            sizes: old.stored_sizes().into_iter().chain(new.stored_sizes()).collect(),
            came: new.assets.difference(&old.assets).cloned().collect(),
            went: old.assets.difference(&new.assets).cloned().collect(),
            ..Self::default()
        }
    }

    pub fn of_same_inputs() -> Self {
        let last_resort = Some(cause(CauseKind::Nothing, None, "nothing: its inputs are the same"));
        Self { last_resort, ..Self::default() }
    }

    /// For an import, whose inputs the farm never saw, or a build whose inputs are collected.
    pub fn add_entries(&mut self, edits: Edits) {
        self.last_resort = Some(match edits.stored_bytes {
            0 => cause(CauseKind::Unknown, None, "unknown: no entry is new"),
            _ => cause(
                CauseKind::Unknown,
                None,
                "unknown: what is new in it belongs to no known asset",
            ),
        });
        self.edited =
            edits.by_asset.into_keys().filter(|asset| !self.came.contains(asset)).collect();
    }

    pub fn add_inputs(&mut self, old: &Inputs, new: &Inputs, assets: &BTreeSet<String>) {
        if old.builder == new.builder && old.version != new.version {
            let text =
                format!("{} went from version {} to {}", new.builder, old.version, new.version);
            self.general.push(cause(CauseKind::BuilderVersion, Some(&new.builder), text));
        }
        let mut option = |name: &str, old: &str, new: &str| {
            let text = format!("the option {name} went from {old} to {new}");
            self.general.extend((old != new).then(|| cause(CauseKind::Option, Some(name), text)));
        };
        option("format", &old.builder, &new.builder);
        if old.builder == new.builder {
            for name in old.options.keys().chain(new.options.keys()).collect::<BTreeSet<_>>() {
                let [old, new] =
                    [old, new].map(|it| it.options.get(name).map_or("unset", String::as_str));
                option(name, old, new);
            }
        }

        let mut fallback =
            cause(CauseKind::Dependency, None, "its dependencies, or files made for it, changed");
        let mut edited = new.files.edited_since(&old.files);
        let shared = new.shared_files.changed_since(&old.shared_files);
        // A whole-project builder sees every file, and this bundle's own are the likely ones.
        let is_own = |path: &&str| assets.contains(path.trim_end_matches(".meta"));
        if shared.iter().any(is_own) {
            edited.extend(shared.into_iter().filter(is_own));
        } else {
            edited.extend(shared);
        }
        edited.retain(|&path| !self.came.contains(path) && !self.went.contains(path));
        self.edited = edited.into_iter().map(str::to_owned).collect();
        if let Some(path) = new.files.changed_since(&old.files).first() {
            fallback = cause(CauseKind::Edited, Some(path), format!("{path} came or went"));
        }
        self.last_resort = Some(fallback);
    }

    /// Those about no asset first and then the largest, with the number that were left out.
    /// `same_rules` is unknown for imports.
    pub fn causes(
        self,
        moves: &Moves,
        same_rules: Option<bool>,
        most: usize,
    ) -> (Vec<ChangeCause>, u32) {
        let reason = match same_rules {
            Some(true) => " under the same rules",
            Some(false) => " by a change of rules",
            None => "",
        };
        let (mut moved, mut rest) = (Vec::new(), Vec::new());
        for (assets, end, direction, kind) in [
            (&self.came, 0, "here from", CauseKind::Added),
            (&self.went, 1, "to", CauseKind::Removed),
        ] {
            for asset in assets {
                match moves.of(asset) {
                    Some(ends) => {
                        let text = format!("{asset} moved {direction} {}{reason}", ends[end][0]);
                        moved.push(cause(CauseKind::Moved, Some(asset), text));
                    }
                    None => rest.push(cause(kind, Some(asset), format!("{asset} was {kind}"))),
                }
            }
        }
        let edited = self
            .edited
            .iter()
            .map(|it| cause(CauseKind::Edited, Some(it), format!("{it} was edited")));
        let mut of_assets = Vec::from_iter(edited.chain(moved).chain(rest));
        for cause in &mut of_assets {
            cause.size =
                cause.subject.as_ref().and_then(|it| self.sizes.get(it)).map_or(0, |&it| it);
        }
        of_assets.sort_by_key(|cause| Reverse(cause.size));
        let mut causes = [self.general, of_assets].concat();
        if causes.is_empty() {
            causes.extend(self.last_resort);
        }
        let omitted = causes.len().saturating_sub(most) as u32;
        causes.truncate(most);
        (causes, omitted)
    }
}
