use std::path::PathBuf;
use std::time::Duration;

use bundlefarm_model::{ChunkId, Platform, ProjectName, abridged, without_bom};
use bundlefarm_runtime::{
    AppLine, AppVersion, Channel, Client, Config, Error, Event, Header, Observer, Release,
    Selection, Track, Variant,
};
use serde_json::{Value, json};

use super::Global;
use crate::failure::{Exit, Result};
use crate::output::{self, bytes, counted};
use crate::progress::Progress;
use crate::release::{NamedSite, keys};

/// How many names a line lists.
const NAMED: usize = 10;

/// Bring a folder to a channel's live release, as a player's game does
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The site: an http(s) URL or a folder
    url: String,
    /// Where bundles are installed
    dir: PathBuf,
    /// The channel to follow
    #[arg(long)]
    channel: Channel,
    /// A public key that releases must be signed with
    #[arg(long, value_name = "FILE.pub", required = true)]
    key: Vec<PathBuf>,
    /// The platform that the bundles were built for
    #[arg(long, default_value = "default")]
    platform: Platform,
    /// The app line
    #[arg(long)]
    line: Option<AppLine>,
    /// Refuse any other project [default: that of the folder's first release]
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// The app's version, for releases that have a minimum
    #[arg(long, value_name = "VERSION")]
    app_version: Option<AppVersion>,
    /// Places this player in a rollout, and is never sent anywhere [default: a random one, kept in
    /// the folder]
    #[arg(long, value_name = "ID")]
    device: Option<String>,
    /// The bundles that came with the app, as `build --out` writes them
    #[arg(long, value_name = "DIR")]
    shipped: Option<PathBuf>,

    /// Also take every on-demand bundle
    #[arg(long)]
    all: bool,
    /// Also take this chunk, with its dependencies
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    chunk: Vec<u32>,
    /// Also take the bundles with this label, with their dependencies. It may be a pattern
    #[arg(long)]
    label: Vec<String>,
    /// Also take this bundle, with its dependencies. It may be a pattern
    #[arg(long, value_name = "NAME")]
    bundle: Vec<String>,
    /// Switch to this variant, which the folder then remembers
    #[arg(long, value_name = "AXIS=VALUE", conflicts_with = "offline")]
    variant: Vec<Variant>,
    /// First give this bundle back, with the dependencies that nothing else needs. It may be a
    /// pattern
    #[arg(long, value_name = "NAME", conflicts_with_all = ["all", "dry_run"])]
    remove: Vec<String>,
    /// As --remove, for the bundles with this label
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["all", "dry_run"])]
    remove_label: Vec<String>,

    /// Hash every file, whatever its size and times say
    #[arg(long)]
    repair: bool,
    /// Only say what would be downloaded
    #[arg(long, conflicts_with = "repair")]
    dry_run: bool,
    /// Use no network: finish an interrupted commit, and say which release is installed
    #[arg(long, conflicts_with_all = ["repair", "dry_run"])]
    offline: bool,
    /// After the update, download the staged release, if the publisher allows that
    #[arg(long, conflicts_with_all = ["dry_run", "offline"])]
    ahead: bool,

    /// Another site with the same content
    #[arg(long, value_name = "URL")]
    mirror: Vec<String>,
    /// Send this header with every request, or with @FILE each line of that file
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Downloads at once
    #[arg(long, value_name = "N", default_value_t = Config::PARALLEL as u8, value_parser = clap::value_parser!(u8).range(1..=64))]
    parallel: u8,
    /// Seconds to wait for a connection, and for each silence on one
    #[arg(long, value_name = "SECONDS", default_value_t = Config::TIMEOUT.as_secs(), value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    /// Further tries of each site, counted since a download last got ahead
    #[arg(long, value_name = "N", default_value_t = Config::RETRIES)]
    retries: u32,
    /// Trust these PEM certificates and not the public authorities
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Name each file as its download starts
    #[arg(long, short)]
    verbose: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (mut client, selection) = (Client::open(self.config()?)?, self.selection());
        let log = Log { progress: Progress::new(), verbose: self.verbose };
        client.set_headers(self.headers()?);
        self.variant.iter().for_each(|variant| client.choose(variant.clone()));
        let (bundles, labels) = (self.remove.clone(), self.remove_label.clone());
        let unwanted = Selection { bundles, labels, ..Selection::NOTHING };
        let given_back =
            (unwanted != Selection::NOTHING).then(|| client.remove(&unwanted)).transpose()?;
        log.progress.step("checking");
        let (release, mut counts, mut outcome) = if self.offline {
            let release = client.release().ok_or(Error::NotInstalled)?;
            (release, json!({}), "is installed".to_owned())
        } else if self.dry_run {
            let pending = client.check(&selection, &log)?;
            let (files, download, disk) =
                (pending.files, pending.download_bytes, pending.disk_bytes);
            let counts = json!({ "files": files, "download_bytes": download, "disk_bytes": disk });
            let (files, download, disk) = (counted(files, "file"), bytes(download), bytes(disk));
            (
                pending.release,
                counts,
                format!("needs {files}: {download} to download, {disk} of disk"),
            )
        } else {
            let update = if self.repair { Client::repair } else { Client::update };
            let done = update(&mut client, &selection, &log)?;
            let counts = json!({
                "installed": done.installed,
                "removed": done.removed,
                "downloaded_bytes": done.downloaded_bytes,
                "requests": done.requests,
            });
            let (files, downloaded) =
                (counted(done.installed, "file"), bytes(done.downloaded_bytes));
            let outcome = format!(
                "is installed: {files} written, {} removed, {downloaded} downloaded",
                done.removed
            );
            (done.release, counts, outcome)
        };
        if let Some(removed) = given_back {
            counts["given_back"] =
                json!({ "bundles": removed.bundles, "freed_bytes": removed.freed_bytes });
            let (bundles, freed) =
                (counted(removed.bundles.len(), "bundle"), bytes(removed.freed_bytes));
            outcome += &format!("\nGave back {bundles}: {freed} freed");
        }
        let (variants, denied) = (client.variants(), client.denied());
        if !self.dry_run && !variants.is_empty() {
            counts["variants"] = json!(variants);
            outcome += &format!("\nVariants: {}", abridged(variants, NAMED).join(", "));
        }
        if !self.dry_run && !denied.is_empty() {
            counts["denied"] = json!(denied);
            outcome += &format!("\nDenied by the site: {}", abridged(denied, NAMED).join(", "));
        }
        if self.ahead {
            let ahead = client.fetch_ahead(&selection, &log)?;
            counts["ahead"] = json!(ahead.as_ref().map(|it| {
                json!({ "version": it.release.version, "downloaded_bytes": it.downloaded_bytes })
            }));
            outcome += &ahead.map_or("\nNo release can be fetched ahead".to_owned(), |it| {
                let (version, downloaded) = (it.release.version, bytes(it.downloaded_bytes));
                format!(
                    "\nVersion {version} is ready for when it goes live: {downloaded} downloaded"
                )
            });
        }
        log.progress.clear();
        print(&release, counts, &outcome, global.json)?;
        Ok(Exit::Done)
    }

    fn config(&self) -> Result<Config> {
        let site = |text: &String| {
            Ok(NamedSite::folder(text)?.map_or_else(|| text.clone(), |it| it.display().to_string()))
        };
        let (channel, platform, line) =
            (self.channel.clone(), self.platform.clone(), self.line.clone());
        let keys: Vec<_> = self.key.iter().map(|file| keys::read(file)).collect::<Result<_>>()?;
        let is_in_apk = |folder: &&PathBuf| folder.to_string_lossy().contains("!/");
        self.shipped.as_ref().filter(|it| !is_in_apk(it)).map(fs_err::read_dir).transpose()?;
        Ok(Config {
            sites: [&self.url].into_iter().chain(&self.mirror).map(site).collect::<Result<_>>()?,
            project: self.project.clone(),
            app_version: self.app_version.clone(),
            device: self.device.clone(),
            shipped: self.shipped.clone(),
            parallel: self.parallel.into(),
            timeout: Duration::from_secs(self.timeout),
            retries: self.retries,
            authorities: self.ca_file.as_ref().map(fs_err::read).transpose()?,
            ..Config::new(&self.dir, &self.url, keys, Track { channel, platform, line })
        })
    }

    /// Not parsed by clap, which would repeat a wrong one with its secret.
    fn headers(&self) -> Result<Vec<Header>> {
        let mut headers = Vec::new();
        for given in &self.header {
            let text = given.strip_prefix('@').map_or(Ok(given.clone()), fs_err::read_to_string)?;
            for line in without_bom(text.as_str()).lines().filter(|line| !line.trim().is_empty()) {
                headers.push(line.parse()?);
            }
        }
        Ok(headers)
    }

    fn selection(&self) -> Selection {
        Selection {
            chunks: self.chunk.iter().copied().map(ChunkId).collect(),
            labels: self.label.clone(),
            bundles: self.bundle.clone(),
            ..if self.all { Selection::all() } else { Selection::default() }
        }
    }
}

fn print(release: &Release, mut counts: Value, outcome: &str, json: bool) -> Result<()> {
    let Release { sequence, version, notes, .. } = release;
    if json {
        (counts["sequence"], counts["version"]) = (json!(sequence), json!(version));
        counts["notes"] = json!(notes);
        return output::print_json(&counts);
    }
    output::print(|out| {
        writeln!(out, "Release {sequence} (version {version}) {outcome}")?;
        notes.iter().try_for_each(|notes| writeln!(out, "\n{notes}"))
    })
}

struct Log {
    progress: Progress,
    verbose: bool,
}

impl Observer for Log {
    fn event(&self, event: Event) {
        match event {
            Event::Progress { done, total } => {
                self.progress.transfer_at("downloading", done, total)
            }
            Event::Downloading { .. } if !self.verbose => {}
            event => self.progress.remark(event),
        }
    }
}
