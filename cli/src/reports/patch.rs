//! What a player who has the baseline must download.

use std::cmp::Reverse;
use std::collections::HashMap;

use bundlefarm_model::{BuildId, Growth, Size, and_more};
use bundlefarm_proto::v1;
use serde::Serialize;

use crate::failure::Result;
use crate::output::{bytes, counted};

#[derive(Serialize)]
pub struct Patch {
    pub baseline: BuildId,
    pub baseline_branch: Option<String>,
    pub baseline_revision: Option<String>,
    /// Of the build's bundles, and of the same ones in the baseline with those that were removed.
    pub old_total_size: u64,
    pub new_total_size: u64,
    /// Of the added and changed bundles, whole.
    pub size: u64,
    /// Of the same with deltas, if they were measured.
    pub delta_size: Option<u64>,
    /// So many files count whole in that, since the farm could make no delta of them.
    pub unmeasured_deltas: usize,
    pub wasted_bytes: u64,
    pub max_size: Option<u64>,
    pub max_delta_size: Option<u64>,
    pub too_large: bool,
    /// Added and removed bundles first, and each kind with the largest first.
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub bundle: v1::BundleChange,
    pub delta_size: Option<u64>,
}

impl Patch {
    pub fn new(
        baseline: &v1::Build,
        new_total_size: u64,
        mut changes: Vec<v1::BundleChange>,
    ) -> Result<Self> {
        changes.sort_by_key(|it| {
            (it.old_size.is_some(), it.new_size.is_some(), Reverse(it.new_size.or(it.old_size)))
        });
        let sum = |figure: fn(&v1::BundleChange) -> u64| changes.iter().map(figure).sum::<u64>();
        let size = sum(|it| it.new_size());
        Ok(Self {
            baseline: baseline.id.parse()?,
            baseline_branch: baseline.branch.clone(),
            baseline_revision: baseline.revision.clone(),
            old_total_size: new_total_size.saturating_sub(size) + sum(|it| it.old_size()),
            new_total_size,
            size,
            delta_size: None,
            unmeasured_deltas: 0,
            wasted_bytes: sum(|it| it.wasted_bytes),
            max_size: None,
            max_delta_size: None,
            too_large: false,
            changes: changes
                .into_iter()
                .map(|bundle| Change { bundle, delta_size: None })
                .collect(),
        })
    }

    pub fn add_deltas(&mut self, deltas: Vec<v1::DeltaSize>) {
        self.delta_size = Some(deltas.iter().map(|it| it.size).sum());
        self.unmeasured_deltas = deltas.iter().filter(|it| it.is_whole).count();
        let mut sizes = HashMap::<String, u64>::new();
        deltas.into_iter().for_each(|it| *sizes.entry(it.bundle).or_default() += it.size);
        self.changes.iter_mut().for_each(|it| it.delta_size = sizes.remove(&it.bundle.name));
    }

    pub fn limit(&mut self, whole: Option<Size>, with_deltas: Option<Size>) {
        [self.max_size, self.max_delta_size] = [whole, with_deltas].map(|max| max.map(|it| it.0));
        let sizes = [(self.max_size, Some(self.size)), (self.max_delta_size, self.delta_size)];
        self.too_large = sizes.iter().any(|&(max, size)| max.is_some() && size > max);
    }

    /// "build 12 (main, 3f9a2c1)".
    pub fn baseline_in_words(&self) -> String {
        let labels = Vec::from_iter(
            self.baseline_branch.iter().chain(&self.baseline_revision).map(String::as_str),
        );
        let labels =
            if labels.is_empty() { String::new() } else { format!(" ({})", labels.join(", ")) };
        format!("build {}{labels}", self.baseline)
    }

    pub fn headline(&self) -> String {
        let bundles = counted(
            self.changes.iter().filter(|it| it.bundle.new_size.is_some()).count(),
            "bundle",
        );
        let (size, wasted, limit) =
            (bytes(self.size), bytes(self.wasted_bytes), against(self.size, self.max_size));
        format!(
            "{size} in {bundles} since {}, {wasted} of it wasted{limit}",
            self.baseline_in_words()
        )
    }

    /// The other figures, a sentence each.
    pub fn figures(&self) -> Vec<String> {
        let (old, new) = (self.old_total_size, self.new_total_size);
        let with_deltas = self.delta_size.map(|size| {
            let caveat = match self.unmeasured_deltas {
                0 => String::new(),
                files => {
                    format!(" at most, since the farm could not compare {}", counted(files, "file"))
                }
            };
            format!("with deltas, {}{caveat}{}", bytes(size), against(size, self.max_delta_size))
        });
        let total = format!(
            "in all, from {} to {} ({})",
            bytes(old),
            bytes(new),
            Growth::between(old, new)
        );
        with_deltas.into_iter().chain([total]).collect()
    }

    /// One for each bundle, with so many causes.
    pub fn lines(&self, causes: usize) -> Vec<String> {
        let line = |it: &Change| {
            let sizes =
                Vec::from_iter(it.bundle.old_size.into_iter().chain(it.bundle.new_size).map(bytes));
            format!("{} ({}): {}", it.bundle.name, sizes.join(" -> "), it.reason(causes))
        };
        self.changes.iter().map(line).collect()
    }
}

fn against(size: u64, max: Option<u64>) -> String {
    match max {
        Some(max) if size > max => {
            format!("; over the limit of {} by {}", bytes(max), bytes(size - max))
        }
        Some(max) => format!("; within the limit of {}", bytes(max)),
        None => String::new(),
    }
}

impl Change {
    pub fn growth(&self) -> Growth {
        Growth::between(self.bundle.old_size(), self.bundle.new_size())
    }

    /// Its largest causes.
    pub fn reason(&self, shown: usize) -> String {
        let v1::BundleChange { change, old_size, new_size, causes, omitted_causes, .. } =
            &self.bundle;
        let itself = old_size.zip(*new_size).is_none().then(|| format!("the bundle was {change}"));
        let more = and_more(causes.len().saturating_sub(shown) + *omitted_causes as usize);
        let texts = causes.iter().take(shown).map(|cause| cause.text.clone());
        Vec::from_iter(itself.into_iter().chain(texts).chain(more)).join("; ")
    }
}
