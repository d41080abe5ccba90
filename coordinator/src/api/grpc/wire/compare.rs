use bundlefarm_proto::v1;

use crate::domain::compare::{BundleChange, ChangeCause, DeltaSize};

impl From<BundleChange> for v1::BundleChange {
    fn from(change: BundleChange) -> Self {
        let cause = |ChangeCause { kind, subject, text, size }| v1::ChangeCause {
            kind: kind.to_string(),
            subject,
            text,
            size,
        };
        Self {
            name: change.name,
            change: change.change.to_string(),
            old_size: change.old_size,
            new_size: change.new_size,
            wasted_bytes: change.wasted_bytes,
            causes: change.causes.into_iter().map(cause).collect(),
            omitted_causes: change.omitted_causes,
        }
    }
}

impl From<DeltaSize> for v1::DeltaSize {
    fn from(DeltaSize { bundle, size, is_whole }: DeltaSize) -> Self {
        Self { bundle, size, is_whole }
    }
}
