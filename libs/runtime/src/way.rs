//! The ways to get one content, and what each would still download.

use std::path::PathBuf;

use bundlefarm_model::Digest;
use bundlefarm_release::{Hop, Payload, layout, tolls};

use crate::stage::Stager;

/// Patches to apply one after the other. With none, the content itself is downloaded.
pub(crate) struct Way<'a> {
    pub hops: Vec<Hop<'a>>,
    pub parts: Vec<Part>,
}

/// One download.
pub(crate) struct Part {
    /// `None` for the content itself.
    pub key: Option<String>,
    pub size: u64,
    pub blake3: Digest,
    pub partial: PathBuf,
}

impl Part {
    pub fn left_to_fetch(&self) -> u64 {
        self.size.saturating_sub(std::fs::metadata(&self.partial).map_or(0, |found| found.len()))
    }
}

impl Way<'_> {
    pub fn left_to_fetch(&self) -> u64 {
        self.parts.iter().map(Part::left_to_fetch).fold(0, u64::saturating_add)
    }

    /// For the contents that a chain passes through, of which two are on the disk at a time.
    pub fn space_in_passing(&self) -> u64 {
        let sizes = self.hops.iter().rev().skip(1).map(|hop| hop.gives.size);
        sizes.clone().max().unwrap_or(0).saturating_mul(sizes.take(2).count() as u64)
    }
}

impl<'a> Stager<'a> {
    /// The cheapest first.
    pub fn ways<'p>(&self, payload: &'p Payload) -> Vec<Way<'p>>
    where
        'a: 'p,
    {
        let has = |base| self.local.contains_key(&base);
        let usable = payload.patches.iter().filter(|patch| patch.base.is_none_or(has));
        let direct = usable.map(|patch| vec![Hop { patch, gives: payload }]);
        let chain = self.routes.chain(payload, has).filter(|chain| chain.len() > 1);
        let ways = direct.chain([Vec::new()]).chain(chain).map(|hops| self.way(payload, hops));
        let mut ways: Vec<_> = ways.collect();
        ways.sort_by_cached_key(|way| way.left_to_fetch().saturating_add(tolls(&way.hops)));
        ways
    }

    fn way<'p>(&self, payload: &Payload, hops: Vec<Hop<'p>>) -> Way<'p> {
        let Payload { size, blake3, .. } = *payload;
        let partial = |name: String| self.folder.partials.join(name);
        let part = |Hop { patch, gives }: &Hop| Part {
            key: Some(layout::patch_to(gives, patch)),
            size: patch.size,
            blake3: patch.blake3,
            // Two files' chains may share a patch, and each is fetched by a thread of its own.
            partial: partial(match gives.blake3 == blake3 {
                true => patch.blake3.to_string(),
                false => format!("{blake3}.{}", patch.blake3),
            }),
        };
        let parts = match hops.is_empty() {
            true => vec![Part { key: None, size, blake3, partial: partial(blake3.to_string()) }],
            false => hops.iter().map(part).collect(),
        };
        Way { hops, parts }
    }
}
