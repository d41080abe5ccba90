//! What the files that differ between two builds cost as deltas.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::Digest;

use crate::domain::builds::File;
use crate::domain::patches::{PatchJob, PatchOutcome};

/// A file that a player lacks, and the one that it replaces.
pub struct FileStep {
    bundle: String,
    size: u64,
    target: Digest,
    base: Option<Digest>,
}

pub struct DeltaSize {
    pub bundle: String,
    pub size: u64,
    /// The farm could not make the delta.
    pub is_whole: bool,
}

/// Each file comes with its bundle's name. A name may hold a hash, so files pair up by extension.
pub fn file_steps(old: &[(String, File)], new: &[(String, File)]) -> Vec<FileStep> {
    fn kind((bundle, file): &(String, File)) -> (&str, &str) {
        (bundle, file.path.rsplit_once('.').map_or("", |(_, extension)| extension))
    }
    let had: HashSet<_> = old.iter().map(|(bundle, file)| (bundle, file.content.digest)).collect();
    let bases: HashMap<_, _> = old.iter().map(|it| (kind(it), it.1.content.digest)).collect();
    let lacked = new.iter().filter(|(bundle, file)| !had.contains(&(bundle, file.content.digest)));
    let step = |it: &(String, File)| FileStep {
        bundle: it.0.clone(),
        size: it.1.content.size,
        target: it.1.content.digest,
        base: bases.get(&kind(it)).copied(),
    };
    lacked.map(step).collect()
}

impl FileStep {
    pub fn job(&self) -> PatchJob {
        PatchJob { target: self.target.0.into(), base: self.base.map(|base| base.0.into()) }
    }

    /// `None` while its delta is being made.
    pub fn cost(&self, outcome: &PatchOutcome) -> Option<DeltaSize> {
        let size = match *outcome {
            PatchOutcome::Pending => return None,
            PatchOutcome::Done { digest: Some(_), size } => size,
            PatchOutcome::Done { digest: None, .. } | PatchOutcome::Declined => self.size,
        };
        let is_whole = *outcome == PatchOutcome::Declined;
        Some(DeltaSize { bundle: self.bundle.clone(), size, is_whole })
    }
}
