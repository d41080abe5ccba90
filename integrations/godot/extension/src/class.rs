//! What GDScript sees. A call that can fail answers with `reason` and `message` if it did.

use std::collections::HashSet;
use std::str::FromStr;
use std::sync::atomic::Ordering::Relaxed;

use bundlefarm_runtime::{Client, Downloaded, Error, Release, ReleaseBundle, Selection};
use godot::prelude::*;

use crate::job::{Done, Failure, Job};
use crate::package::engine_path;

#[derive(GodotClass)]
#[class(init, base = RefCounted)]
struct BundlefarmClient {
    /// A running job has it.
    client: Option<Client>,
    job: Option<Job>,
    /// The game runs on a release, or on bundles of one that came with the app.
    has_bundles: bool,
    /// Each bundle that `content` last listed, by its files' names and hashes, with its assets.
    listed: Vec<(String, Vec<String>)>,
}

#[godot_api]
impl BundlefarmClient {
    /// Answers as `install` does.
    #[func]
    fn open(&mut self, settings: VarDictionary) -> VarDictionary {
        let opened = crate::settings::config(&settings).and_then(Client::open);
        let release = opened.and_then(|client| self.client.insert(client).launch());
        answer(release.and_then(|release| self.switch_to(release)))
    }

    /// Installs what was downloaded. Answers with `version`, `notes`, `packs` to mount in their
    /// order, and the `assets` in those.
    #[func]
    fn install(&mut self) -> VarDictionary {
        let installed = self.idle().and_then(Client::install_downloaded);
        let release = installed.and_then(|release| release.ok_or(Error::NotInstalled));
        answer(release.and_then(|release| self.switch_to(Some(release))))
    }

    /// For the jobs that follow.
    #[func]
    fn configure(
        &mut self,
        headers: PackedStringArray,
        variants: PackedStringArray,
    ) -> VarDictionary {
        answer(self.idle().and_then(|client| {
            client.set_headers(parsed(&headers)?);
            parsed(&variants)?.into_iter().for_each(|variant| client.choose(variant));
            Ok(VarDictionary::new())
        }))
    }

    /// Answers with the `assets` that `remove` would take.
    #[func]
    fn would_remove(&mut self, bundle: GString) -> VarDictionary {
        answer(self.idle().and_then(|client| {
            let names = client.would_remove(&named(&bundle))?;
            let bundles = names.iter().filter_map(|name| client.manifest()?.bundle(name.as_str()));
            Ok(vdict! { "assets" => &texts(bundles.flat_map(|bundle| listing(bundle).1)) })
        }))
    }

    /// Answers with the `packs` and `assets` that are left.
    #[func]
    fn remove(&mut self, bundle: GString) -> VarDictionary {
        let removed = self.idle().and_then(|client| client.remove(&named(&bundle)));
        answer(removed.and_then(|_| self.content()))
    }

    #[func]
    fn start_download(&mut self, device: GString) {
        let device = Some(device.to_string()).filter(|id| !id.is_empty());
        self.job = self.client.take().map(|client| Job::download(client, device));
    }

    #[func]
    fn start_fetch_ahead(&mut self) {
        self.job = self.client.take().map(Job::fetch_ahead);
    }

    #[func]
    fn start_fetch(&mut self, asset: GString) {
        let client = self.client.take_if(|_| self.has_bundles);
        self.job = client.map(|client| Job::fetch(client, asset.to_string()));
    }

    #[func]
    fn cancel(&self) {
        self.job.iter().for_each(|job| job.progress.cancelled.store(true, Relaxed));
    }

    /// Answers with `done` and `total`, and with `running` until the job ends. A download ends with
    /// `bytes`, `notes`, `is_new`, `denied`, and the assets that are `outdated` or `incoming`; a fetch with
    /// `packs` and `assets`; a fetch ahead with `found` and `bytes`.
    #[func]
    fn poll(&mut self) -> VarDictionary {
        let Some(job) = &mut self.job else { return answer(Err(Error::NotInstalled)) };
        let [done, total] = [&job.progress.done, &job.progress.total].map(|it| it.load(Relaxed));
        let mut state = match job.finish() {
            None => vdict! { "running" => true },
            Some((client, outcome)) => {
                (self.client, self.job) = (client, None);
                answer(outcome.and_then(|done| match done {
                    Done::Download(downloaded) => Ok(self.compare(&downloaded)),
                    Done::Ahead(ahead) => Ok(vdict! {
                        "found" => ahead.is_some(),
                        "bytes" => ahead.map_or(0, |it| it.downloaded_bytes as i64),
                    }),
                    Done::Fetch => Ok(self.content()?),
                }))
            }
        };
        state.extend_dictionary(&vdict! { "done" => done as i64, "total" => total as i64 }, true);
        state
    }
}

impl BundlefarmClient {
    fn idle(&mut self) -> Result<&mut Client, Error> {
        self.client.as_mut().ok_or(Error::NotInstalled)
    }

    /// With `None`, to the app's own content.
    fn switch_to(&mut self, release: Option<Release>) -> Result<VarDictionary, Error> {
        self.has_bundles = self.idle()?.manifest().is_some();
        let mut content = self.content()?;
        content.set("notes", release.as_ref().map_or(String::new(), notes));
        content.set("version", release.map_or(String::new(), |it| it.version.to_string()));
        Ok(content)
    }

    fn content(&mut self) -> Result<VarDictionary, Error> {
        let present = self.idle()?.present()?;
        let packs = present.iter().filter_map(|(_, files)| files.first());
        let packs = texts(packs.map(|file| engine_path(file)));
        self.listed = present.iter().map(|(bundle, _)| listing(bundle)).collect();
        let assets = texts(self.listed.iter().flat_map(|(_, assets)| assets.clone()));
        Ok(vdict! { "packs" => &packs, "assets" => &assets })
    }

    fn compare(&self, downloaded: &Downloaded) -> VarDictionary {
        let coming: Vec<_> = downloaded.manifest.bundles.iter().map(listing).collect();
        let ids = |bundles: &[(String, _)]| bundles.iter().map(|it| it.0.clone()).collect();
        let (here, there): (HashSet<String>, HashSet<String>) = (ids(&self.listed), ids(&coming));
        // A switch of variants changes what the game loads, though the release stays.
        let is_switch = self.client.as_ref().is_some_and(|it| it.variants() != downloaded.variants);
        let variants =
            downloaded.manifest.bundles.iter().filter(|it| is_switch && it.variant.is_some());
        let switched: HashSet<_> = variants.map(|bundle| listing(bundle).0).collect();
        let old = self.listed.iter().filter(|(id, _)| !there.contains(id) || switched.contains(id));
        // The app may hold such a file outside any bundle.
        let new = coming.iter().filter(|(id, _)| !here.contains(id));
        let running = self.client.as_ref().and_then(Client::manifest).filter(|_| self.has_bundles);
        let content = running.and_then(|manifest| manifest.content().ok());
        vdict! {
            "bytes" => downloaded.downloaded_bytes as i64,
            "notes" => notes(&downloaded.release),
            "is_new" => is_switch || content != Some(downloaded.release.content),
            "denied" => &texts(downloaded.denied.iter().map(ToString::to_string)),
            "outdated" => &texts(old.flat_map(|(_, assets)| assets.clone())),
            "incoming" => &texts(new.flat_map(|(_, assets)| assets.clone())),
        }
    }
}

fn named(bundle: &GString) -> Selection {
    Selection { bundles: vec![bundle.to_string()], ..Selection::NOTHING }
}

fn parsed<T: FromStr<Err: ToString>>(texts: &PackedStringArray) -> Result<Vec<T>, Error> {
    let wrong = |problem: T::Err| Error::Config(problem.to_string());
    texts.as_slice().iter().map(|text| text.to_string().parse().map_err(wrong)).collect()
}

fn notes(release: &Release) -> String {
    release.notes.as_ref().map_or(String::new(), ToString::to_string)
}

fn listing(bundle: &ReleaseBundle) -> (String, Vec<String>) {
    let hashes = bundle.files.iter().map(|file| format!("{} {}", file.path, file.payload.blake3));
    (hashes.collect(), bundle.assets.iter().map(|asset| format!("res://{asset}")).collect())
}

fn texts(texts: impl Iterator<Item = String>) -> PackedStringArray {
    texts.map(|text| GString::from(&text)).collect()
}

fn answer(outcome: Result<VarDictionary, impl Into<Failure>>) -> VarDictionary {
    outcome.unwrap_or_else(|failure| {
        let Failure { reason, message } = failure.into();
        vdict! { "reason" => reason, "message" => message }
    })
}
