//! Conversions between messages and the model. Whatever comes off the wire is checked here.

use bundlefarm_model::{
    Address, Asset, AssetKey, AssetPath, Digest, Facts, InvalidValue, Lease, Manifest,
    ManifestBundle, ManifestFile, Offer, Reference, SourceFile,
};

use crate::v1;

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error(transparent)]
    Value(#[from] InvalidValue),
    #[error("a message lacks its {0}")]
    Missing(&'static str),
    #[error("a message holds bad JSON: {0}")]
    Json(#[from] serde_json::Error),
}

pub fn required<T>(field: Option<T>, name: &'static str) -> Result<T, Malformed> {
    field.ok_or(Malformed::Missing(name))
}

fn convert_all<A, B: TryFrom<A>>(items: Vec<A>) -> Result<Vec<B>, B::Error> {
    convert_each(items, B::try_from)
}

/// Not by `collect`, which would keep the message's far larger allocation.
pub(crate) fn convert_each<A, B, E>(
    items: Vec<A>,
    convert: impl Fn(A) -> Result<B, E>,
) -> Result<Vec<B>, E> {
    let mut converted = Vec::with_capacity(items.len());
    for item in items {
        converted.push(convert(item)?);
    }
    Ok(converted)
}

fn path_if_any(text: &str) -> Result<Option<AssetPath>, InvalidValue> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

impl v1::Digests {
    pub fn new(digests: &[Digest]) -> Self {
        Self { digests: digests.iter().map(|digest| digest.0.into()).collect() }
    }

    pub fn parse(&self) -> Result<Vec<Digest>, InvalidValue> {
        self.digests.iter().map(|digest| digest.as_slice().try_into()).collect()
    }
}

impl From<Lease> for v1::Lease {
    fn from(Lease { task, attempt }: Lease) -> Self {
        Self { task, attempt }
    }
}

impl From<v1::Lease> for Lease {
    fn from(v1::Lease { task, attempt }: v1::Lease) -> Self {
        Self { task, attempt }
    }
}

impl From<&AssetKey> for v1::AssetKey {
    fn from(key: &AssetKey) -> Self {
        let key = match key {
            AssetKey::Guid(guid) => v1::asset_key::Key::Guid(guid.0.into()),
            AssetKey::Name(name) => v1::asset_key::Key::Name(name.to_string()),
        };
        Self { key: Some(key) }
    }
}

impl TryFrom<v1::AssetKey> for AssetKey {
    type Error = Malformed;

    fn try_from(key: v1::AssetKey) -> Result<Self, Malformed> {
        Ok(match required(key.key, "asset key")? {
            v1::asset_key::Key::Guid(guid) => Self::Guid(guid.as_slice().try_into()?),
            v1::asset_key::Key::Name(name) => Self::Name(name.into()),
        })
    }
}

impl TryFrom<&Asset> for v1::Asset {
    type Error = serde_json::Error;

    fn try_from(asset: &Asset) -> Result<Self, serde_json::Error> {
        let file = |file: &SourceFile| v1::SourceFile {
            path: if file.path == asset.path { String::new() } else { file.path.to_string() },
            role: file.role.as_str().to_owned(),
            digest: file.digest.0.into(),
            size: file.size,
            lfs_pointer: file.lfs_pointer,
        };
        let reference = |reference: &Reference| v1::Reference {
            key: reference.key.as_ref().map(Into::into),
            path: reference.path.as_ref().map(AssetPath::to_string).unwrap_or_default(),
            kind: reference.kind.as_str().to_owned(),
            may_be_outside: reference.may_be_outside,
        };
        let has_facts = asset.facts != Facts::default();
        Ok(Self {
            path: asset.path.as_str().to_owned(),
            r#type: asset.asset_type.as_str().to_owned(),
            key: asset.key.as_ref().map(Into::into),
            ships: asset.ships,
            files: asset.files.iter().map(file).collect(),
            references: asset.references.iter().map(reference).collect(),
            facts: if has_facts { serde_json::to_string(&asset.facts)? } else { String::new() },
        })
    }
}

impl TryFrom<v1::Reference> for Reference {
    type Error = Malformed;

    fn try_from(reference: v1::Reference) -> Result<Self, Malformed> {
        Ok(Self {
            key: reference.key.map(TryInto::try_into).transpose()?,
            path: path_if_any(&reference.path)?,
            kind: reference.kind.parse()?,
            may_be_outside: reference.may_be_outside,
        })
    }
}

impl TryFrom<v1::Asset> for Asset {
    type Error = Malformed;

    fn try_from(asset: v1::Asset) -> Result<Self, Malformed> {
        let path: AssetPath = asset.path.parse()?;
        let file = |file: v1::SourceFile| {
            Ok::<_, Malformed>(SourceFile {
                path: path_if_any(&file.path)?.unwrap_or_else(|| path.clone()),
                role: file.role.parse()?,
                digest: file.digest.as_slice().try_into()?,
                size: file.size,
                lfs_pointer: file.lfs_pointer,
            })
        };
        Ok(Self {
            asset_type: asset.r#type.parse()?,
            key: asset.key.map(TryInto::try_into).transpose()?,
            ships: asset.ships,
            files: convert_each(asset.files, file)?,
            references: convert_all(asset.references)?,
            facts: match asset.facts.as_str() {
                "" => Facts::default(),
                json => serde_json::from_str(json)?,
            },
            path,
        })
    }
}

impl From<Address> for v1::Address {
    fn from(Address { asset, address, labels }: Address) -> Self {
        Self { asset: asset.to_string(), address, labels }
    }
}

impl TryFrom<v1::Address> for Address {
    type Error = Malformed;

    fn try_from(v1::Address { asset, address, labels }: v1::Address) -> Result<Self, Malformed> {
        Ok(Self { asset: asset.parse()?, address, labels })
    }
}

impl TryFrom<v1::Bundle> for ManifestBundle {
    type Error = Malformed;

    fn try_from(bundle: v1::Bundle) -> Result<Self, Malformed> {
        let content = required(bundle.content, "bundle content")?;
        Ok(Self {
            name: bundle.name.parse()?,
            file: bundle.file.parse()?,
            size: content.size,
            md5: content.md5.as_slice().try_into()?,
            blake3: content.digest.as_slice().try_into()?,
            crc: content.crc,
            level: bundle.level,
            chunk: bundlefarm_model::ChunkId(bundle.chunk),
            delivery: bundle.delivery.parse()?,
            dependencies: bundle
                .dependencies
                .iter()
                .map(|name| name.parse())
                .collect::<Result<_, _>>()?,
            assets: bundle.assets.iter().map(|path| path.parse()).collect::<Result<_, _>>()?,
            addresses: convert_all(bundle.addresses)?,
            offer: Offer {
                guard: bundle.guard.map(|guard| guard.parse()).transpose()?,
                variant: bundle.variant.map(|variant| variant.parse()).transpose()?,
                fallback: bundle.fallback,
            },
            parts: convert_all(bundle.parts)?,
        })
    }
}

impl TryFrom<v1::File> for ManifestFile {
    type Error = Malformed;

    fn try_from(file: v1::File) -> Result<Self, Malformed> {
        let content = required(file.content, "file content")?;
        Ok(Self {
            file: file.path.parse()?,
            size: content.size,
            md5: content.md5.as_slice().try_into()?,
            blake3: content.digest.as_slice().try_into()?,
        })
    }
}

impl TryFrom<v1::ListBundlesResponse> for Manifest {
    type Error = Malformed;

    fn try_from(
        v1::ListBundlesResponse { bundles, other_files }: v1::ListBundlesResponse,
    ) -> Result<Self, Malformed> {
        Ok(Self {
            format: Self::FORMAT,
            bundles: convert_all(bundles)?,
            other_files: convert_all(other_files)?,
        })
    }
}

impl v1::Bundle {
    /// Of all its files; `None` until it is built.
    pub fn total_size(&self) -> Option<u64> {
        let parts = self.parts.iter().flat_map(|part| &part.content).map(|content| content.size);
        Some(parts.fold(self.content.as_ref()?.size, u64::saturating_add))
    }
}

impl v1::LiveHolding {
    pub fn in_words(&self) -> String {
        let Self { channel, version, build_id, bundles, is_hotfix } = self;
        let answer = match (build_id, &bundles[..]) {
            (None, _) => "the farm does not know what it holds".to_owned(),
            (Some(build), []) => format!("not live, since build {build} lacks it"),
            (Some(build), bundles) => format!("live in {}, from build {build}", bundles.join(", ")),
        };
        let caveat = if *is_hotfix { " (without its hotfix's own bundles)" } else { "" };
        format!("{channel}, version {version}: {answer}{caveat}")
    }
}
