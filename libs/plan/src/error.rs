use bundlefarm_model::{
    AssetPath, BundleName, ChunkId, ConfigFault, GroupName, Guard, Hint, InvalidValue,
};

/// Rules that cannot be followed. Each is the user's to mend.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Config(#[from] ConfigFault),
    #[error(transparent)]
    Name(#[from] InvalidValue),
    #[error(transparent)]
    Catalog(#[from] bundlefarm_catalogs::CatalogError),
    #[error("no catalog can be made: {problem}")]
    Inexpressible { problem: String, hint: String },
    #[error("the patterns cannot be compiled: {0}")]
    Patterns(#[from] globset::Error),
    #[error("groups {first:?} and {second:?} both claim {asset} at priority {priority}")]
    Tie { asset: AssetPath, first: GroupName, second: GroupName, priority: i64 },
    #[error("the engine's settings do not tell what to bundle: {first}")]
    UnreadableSettings { first: String, others: usize },
    #[error(
        "the groups leave out {count} of the assets that the engine's own settings ship, such as {first}"
    )]
    NoBase { first: AssetPath, count: usize },
    #[error("base = \"none\" ships only what groups claim, and there is no group")]
    NoRules,
    #[error(
        "base = \"engine\" needs bundle settings of the engine's own, and the project has none"
    )]
    NoEngineRules,
    #[error("the list file {list} of group {group:?} was not loaded")]
    MissingList { group: GroupName, list: String },
    #[error("group {group:?} claims {asset}, which is outside its `address_root`")]
    OutsideAddressRoot { group: GroupName, asset: AssetPath },
    #[error("bundle {open:?} is open to all players, but needs {guarded:?} of guard {guard:?}")]
    OpenNeedsGuarded { open: BundleName, guarded: BundleName, guard: Guard },
    #[error(
        "bundle {0:?} refers to an asset of the variant {1:?}, and Unity can load no other for it"
    )]
    BoundToVariant(BundleName, BundleName),
    #[error("two rules make a bundle named {0:?}")]
    SameName(BundleName),
    #[error("bundle {0:?} is in two units")]
    TwoUnits(BundleName),
    #[error("bundles {0:?} and {1:?} are in one unit, so they need the same builder")]
    MixedUnit(BundleName, BundleName),
    #[error("builder {0:?} has `support` files, so the build needs a --fingerprint for them")]
    NoFingerprint(bundlefarm_model::BuilderName),
    #[error("a cook rule matches {0}, and the submission has no result for it")]
    NotCooked(AssetPath),
    #[error("a builder's job cannot be encoded: {0}")]
    Job(#[from] serde_json::Error),
    #[error("bundlefarm.lock gives chunk {chunk} to {bundle:?}, but a group asks for that number")]
    ChunkTaken { chunk: ChunkId, bundle: BundleName },
    #[error("no chunk id above those in bundlefarm.lock is left for {0:?}")]
    NoChunkLeft(BundleName),
    #[error("{problem}")]
    NotImported { problem: String, command: &'static str },
    #[error("{never} never cooks {asset}, but {other} does at the same priority")]
    CookTie { asset: AssetPath, never: String, other: String },
    #[error("bundle {bundle:?} cannot be written: {problem}")]
    Unwritable { bundle: BundleName, problem: String, hint: &'static str },
}

impl Hint for PlanError {
    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Tie { .. } => "give one a higher priority or exclude the asset from it".into(),
            Self::UnreadableSettings { others: others @ 1.., .. } => {
                format!("`bundlefarm scan` names {others} more")
            }
            Self::NoBase { .. } => {
                "at the top of the configuration, write base = \"engine\" to ship them too, \
                 or base = \"none\" to ship only the groups"
                    .into()
            }
            Self::NoRules | Self::NoEngineRules => {
                "write base = \"default\" for a bundle per folder".into()
            }
            Self::Catalog(_) => {
                "change the groups, names or collectors that make these bundles".into()
            }
            Self::Inexpressible { hint, .. } => hint.clone(),
            Self::OpenNeedsGuarded { .. } => {
                "guard both, make the reference soft, or exclude the asset from the guarded group"
                    .into()
            }
            Self::BoundToVariant(..) => {
                "load the asset by its address, or put its user in the same variant".into()
            }
            Self::SameName(_) => "rename a group".into(),
            Self::TwoUnits(_) => "join them into one".into(),
            Self::ChunkTaken { .. } => "give the group another".into(),
            Self::NotImported { command, .. } => {
                format!("open the project in Godot's editor, or run {command}")
            }
            Self::CookTie { .. } => "give one a higher priority".into(),
            Self::Unwritable { hint, .. } => (*hint).into(),
            _ => return None,
        })
    }
}
