//! A key and a site in a temporary folder, and made-up bundles to publish there. The tests of the
//! update client share this file.

#![allow(dead_code)]

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bundlefarm_model::{Address, ChunkId, Delivery, Digest, Md5};
use bundlefarm_release::gate::Check;
use bundlefarm_release::publish::{
    Content, Draft, FolderSite, History, Prune, PublishError, Published, Publisher, SiteOnly,
    Supplier,
};
use bundlefarm_release::{Payload, ReleaseBundle, ReleaseFile, ReleaseManifest, SecretKey, Track};
use rand::rngs::SmallRng;
use rand::{Rng, RngCore, SeedableRng};

pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    SmallRng::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

/// Compresses to about a third.
pub fn text(seed: u64, size: usize) -> Vec<u8> {
    let (mut random, mut text) = (SmallRng::seed_from_u64(seed), String::new());
    while text.len() < size {
        text += &format!("  m_Field{}: {}\n", random.random::<u8>(), random.random::<u32>());
    }
    text.as_bytes()[..size].to_vec()
}

/// With a few bytes inserted in the middle.
pub fn edited(content: &[u8], edit: &str) -> Vec<u8> {
    let (head, tail) = content.split_at(content.len() / 2);
    [head, edit.as_bytes(), tail].concat()
}

#[derive(Clone)]
pub struct Bundle {
    pub listing: ReleaseBundle,
    pub contents: Vec<Vec<u8>>,
}

/// Its file is `<name>.bin`, and its asset `Assets/<name>`.
pub fn bundle(name: &str, content: &[u8]) -> Bundle {
    bundle_at(name, &format!("{name}.bin"), content)
}

pub fn bundle_at(name: &str, path: &str, content: &[u8]) -> Bundle {
    let listing = ReleaseBundle {
        name: name.parse().unwrap(),
        files: Vec::new(),
        crc: None,
        chunk: ChunkId::INSTALL,
        delivery: Delivery::Install,
        dependencies: Vec::new(),
        assets: vec![format!("Assets/{name}").parse().unwrap()],
        addresses: Vec::new(),
        variant: None,
        fallback: false,
    };
    Bundle { listing, contents: Vec::new() }.and_file(path, content)
}

impl Bundle {
    pub fn and_file(mut self, path: &str, content: &[u8]) -> Self {
        let Content { blake3, size } = Content::of(content);
        let payload = Payload { size, blake3, patches: Vec::new(), guard: None };
        self.listing.files.push(ReleaseFile {
            path: path.parse().unwrap(),
            md5: Md5([0; 16]),
            payload,
        });
        self.contents.push(content.to_vec());
        self
    }

    pub fn needs(mut self, names: &[&str]) -> Self {
        self.listing.dependencies = names.iter().map(|name| name.parse().unwrap()).collect();
        self
    }

    pub fn delivered(mut self, delivery: Delivery) -> Self {
        self.listing.delivery = delivery;
        self
    }

    pub fn on_demand(self) -> Self {
        self.delivered(Delivery::OnDemand)
    }

    pub fn guarded(mut self, guard: &str) -> Self {
        self.listing.files.iter_mut().for_each(|file| file.payload.guard = guard.parse().ok());
        self.on_demand()
    }

    /// In place of its asset, it holds these, each with its file name as its address.
    pub fn variant(mut self, variant: &str, fallback: bool, assets: &[&str]) -> Self {
        let listing = &mut self.listing;
        (listing.variant, listing.fallback) = (variant.parse().ok(), fallback);
        listing.assets = assets.iter().map(|path| path.parse().unwrap()).collect();
        listing.addresses = Vec::from_iter(listing.assets.iter().map(|asset| Address {
            asset: asset.clone(),
            address: asset.file_name().to_owned(),
            labels: Vec::new(),
        }));
        self
    }

    pub fn in_chunk(mut self, chunk: u32) -> Self {
        self.listing.chunk = ChunkId(chunk);
        self
    }

    pub fn addressed(mut self, address: &str, label: &str) -> Self {
        let (asset, labels) = (self.listing.assets[0].clone(), vec![label.to_owned()]);
        self.listing.addresses.push(Address { asset, address: address.to_owned(), labels });
        self
    }
}

/// The bundle `a` of 60,000 bytes, which nothing compresses, with one more small edit each time.
pub fn editions(count: usize) -> Vec<[Bundle; 1]> {
    let mut content = noise(1, 60_000);
    let next = |number: usize| {
        content[number * 1009 % 60_000] ^= 0xff;
        [bundle("a", &content)]
    };
    (0..count).map(next).collect()
}

/// What an install of these bundles holds.
pub fn files_of(bundles: &[Bundle]) -> BTreeMap<String, Vec<u8>> {
    let files = bundles.iter().flat_map(|bundle| bundle.listing.files.iter().zip(&bundle.contents));
    files.map(|(file, content)| (file.path.to_string(), content.clone())).collect()
}

/// What a folder holds, apart from the client's own files.
/// With the `manifest.json` that `build --out` writes.
pub fn shipped_files(bundles: &[Bundle]) -> BTreeMap<String, Vec<u8>> {
    use serde_json::json;
    let listed = bundles.iter().map(|Bundle { listing, .. }| {
        let (mut bundle, file) = (json!(listing), &listing.files[0]);
        (bundle["file"], bundle["level"], bundle["md5"]) =
            (json!(file.path), json!(0), json!(file.md5));
        (bundle["size"], bundle["blake3"]) = (json!(file.payload.size), json!(file.payload.blake3));
        bundle
    });
    let manifest = json!({"format": 1, "bundles": Vec::from_iter(listed)}).to_string();
    files_of(bundles).into_iter().chain([("manifest.json".into(), manifest.into())]).collect()
}

pub fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_file() {
            let relative = path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
            files.insert(relative, std::fs::read(&path).unwrap());
        } else if path.is_dir() && !path.ends_with(".bundlefarm") {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    files
}

/// Unlike `assert_eq!`, it prints no contents.
#[track_caller]
pub fn assert_holds(folder: &Path, bundles: &[Bundle]) {
    let hashed = |files: BTreeMap<String, Vec<u8>>| -> Vec<_> {
        files.into_iter().map(|(path, content)| (path, Digest::of(&content))).collect()
    };
    assert_eq!(hashed(files_in(folder)), hashed(files_of(bundles)));
}

pub struct Build<'a>(pub &'a [Bundle]);

impl Build<'_> {
    pub fn draft(&self) -> Draft {
        let mut bundles: Vec<_> = self.0.iter().map(|bundle| bundle.listing.clone()).collect();
        bundles.sort_by(|a, b| a.name.cmp(&b.name));
        let manifest = ReleaseManifest::new(bundles);
        // Most tests replace one set of bundles with any other.
        let allowed = [Check::Removal, Check::ChunkChange, Check::Withdrawn].into();
        Draft { allowed, ..Draft::new("game".parse().unwrap(), manifest) }
    }
}

impl Supplier for Build<'_> {
    fn save(&self, wanted: Content, path: &Path) -> io::Result<bool> {
        let mut contents = self.0.iter().flat_map(|bundle| &bundle.contents);
        let found = contents.find(|content| Content::of(content) == wanted);
        Ok(found.map(|content| std::fs::write(path, content)).transpose()?.is_some())
    }
}

pub fn track(channel: &str) -> Track {
    Track { channel: channel.parse().unwrap(), platform: Default::default(), line: None }
}

pub struct Studio {
    folder: tempfile::TempDir,
    pub key: SecretKey,
    pub site: FolderSite,
}

impl Studio {
    /// The folder holds `site`, `key` and `key.pub`.
    pub fn new() -> Self {
        let (folder, key) = (tempfile::tempdir().unwrap(), SecretKey::generate().unwrap());
        std::fs::write(folder.path().join("key"), key.reveal()).unwrap();
        std::fs::write(folder.path().join("key.pub"), key.public().to_string()).unwrap();
        Self { site: FolderSite::new(folder.path().join("site")), folder, key }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn pointer_file(&self) -> PathBuf {
        self.path("site/channels/live/default.json")
    }

    pub fn publisher(&self) -> Publisher<'_> {
        Publisher::new(&self.site, &self.key)
    }

    /// On the channel `live`.
    pub fn publish(&self, bundles: &[Bundle]) -> Published {
        self.publish_with(bundles, |_| {}).unwrap()
    }

    pub fn publish_with(
        &self,
        bundles: &[Bundle],
        amend: impl FnOnce(&mut Draft),
    ) -> Result<Published, PublishError> {
        let mut draft = Build(bundles).draft();
        amend(&mut draft);
        self.publisher().publish(&track("live"), &draft, &Build(bundles))
    }

    pub fn history(&self) -> History {
        self.publisher().history(&track("live")).unwrap().unwrap()
    }

    pub fn manifest(&self) -> ReleaseManifest {
        self.history().live().read_manifest(&self.site).unwrap()
    }

    /// With no age guard.
    pub fn prune(&self, keep: usize) -> Prune<'_> {
        let keep = keep.try_into().unwrap();
        Prune { site: &self.site, keep, older_than: Duration::ZERO, dry_run: false }
    }

    pub fn rollback(&self) -> Result<Published, PublishError> {
        let history = self.history();
        let draft = Draft::rollback(&self.site, &history, history.previous()?)?;
        self.publisher().publish(&track("live"), &draft, &SiteOnly)
    }
}
