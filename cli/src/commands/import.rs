use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bundlefarm_formats::{DecryptionKeys, Found, find_bundles_with_layout};
use bundlefarm_model::{AssetPath, BuildId, Platform, ProjectName};
use bundlefarm_proto::v1;
use tokio::task::block_in_place;

use super::Global;
use crate::client::engine_output::Reader;
use crate::client::{Client, Uploaded};
use crate::decryption::DecryptionArgs;
use crate::failure::{Exit, Failure, Result};
use crate::gates::{GateArgs, LabelArgs, ReportFiles};
use crate::past_builds::{PastBuild, RetryKeys, past_time};
use crate::progress::Progress;
use crate::reports::build::BuildReport;
use crate::{output, project};

/// Larger files are bundles, which are not read a second time to look for a key.
const MAX_SECRET_BYTES: u64 = 1 << 20;

/// Record a folder of bundles that an engine built, and compare it with others of its revision
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The engine's output folder. Several are past builds, oldest first
    #[arg(value_name = "DIR", required_unless_present = "list")]
    dirs: Vec<PathBuf>,
    /// A CSV file of past builds, with the columns folder, revision and date
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dirs", "date"])]
    list: Option<PathBuf>,
    /// When the engine built it, such as 2026-03-09 [default: now]
    #[arg(long, value_parser = past_time)]
    date: Option<i64>,
    /// The project that it belongs to
    #[arg(long, value_name = "NAME")]
    project: ProjectName,
    /// The build target
    #[arg(long, default_value_t)]
    platform: Platform,
    /// Addressables' buildlayout.json, if it is not in the folder
    #[arg(long, value_name = "FILE")]
    layout: Option<PathBuf>,
    /// Exit with 0 even if a bundle is unstable
    #[arg(long)]
    allow_unstable: bool,
    /// Your own tool scrambles the bundles, so entries that cannot be read are no damage
    #[arg(long)]
    encrypted: bool,
    /// Take this file of the folder although it holds a key or password. May be repeated
    #[arg(long, value_name = "PATH")]
    allow_secret: Vec<AssetPath>,
    #[command(flatten)]
    decryption: DecryptionArgs,
    #[command(flatten)]
    labels: LabelArgs,
    #[command(flatten)]
    gates: GateArgs,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        ReportFiles::covering(&[&self.gates.files], self.import(global)).await
    }

    async fn import(&self, global: &Global) -> Result<Exit> {
        let keys = self.decryption.keys()?;
        if let Some(list) = &self.list {
            let base = list.parent().unwrap_or(Path::new(""));
            let builds = project::read_piped(list, |text| PastBuild::of_list(text, base))?;
            return self.import_many(builds, &keys, global).await;
        }
        match &self.dirs[..] {
            [folder] => self.import_one(folder, &keys, global).await,
            _ if self.date.is_some() || !self.labels.given().revision.is_empty() => {
                let refusal = Failure::bad_input("--revision and --date are for one folder");
                Err(refusal.hint("give each folder its own in a --list"))
            }
            folders => self.import_many(PastBuild::of_folders(folders), &keys, global).await,
        }
    }

    async fn import_one(
        &self,
        folder: &Path,
        keys: &DecryptionKeys,
        global: &Global,
    ) -> Result<Exit> {
        let progress = Progress::new();
        let reader = Reader { folder, is_encrypted: self.encrypted, keys, progress: &progress };
        let build = PastBuild { date: self.date, ..PastBuild::default() };
        let (options, files) = block_in_place(|| self.read(&build, &reader))?;

        let client = global.farm.connect().await?;
        let (id, uploaded) = client.import(options, &reader, &files).await?;
        self.gates.set_budgets(&client, id, [None; 2]).await?;
        let mut report = report(&client, id, uploaded).await?;
        if report.build.revision.is_none() {
            report.notes.push(
                "with --revision, a second import of the same one is compared with it".into(),
            );
        }
        progress.clear();
        self.gates.conclude(&client, &mut report, global.json, self.allow_unstable).await
    }

    async fn import_many(
        &self,
        builds: Vec<PastBuild>,
        keys: &DecryptionKeys,
        global: &Global,
    ) -> Result<Exit> {
        if self.gates.are_given() || !self.labels.given().idempotency_key.is_empty() {
            return Err(Failure::bad_input(
                "--baseline, --junit, --summary and --idempotency-key are for one folder",
            ));
        }
        // A build that is left out now cannot be put in its place later.
        for build in &builds {
            fs_err::read_dir(&build.folder)?;
            build.layout.as_ref().map(fs_err::metadata).transpose()?;
        }
        let (client, progress) = (global.farm.connect().await?, Progress::new());
        let (mut retry_keys, mut imported) = (RetryKeys::default(), Vec::new());
        for (number, build) in (1..).zip(&builds) {
            let folder = &build.folder;
            progress.remark(format_args!("{number} of {}: {}", builds.len(), folder.display()));
            let reader = Reader { folder, is_encrypted: self.encrypted, keys, progress: &progress };
            let (mut options, files) = block_in_place(|| self.read(build, &reader))?;
            retry_keys.give_to(&mut options, &files)?;
            let done = client.import(options, &reader, &files).await;
            imported.push(done.map_err(|failure| failure.about(folder.display()))?);
        }
        // Only now, since a later import of a revision is a verdict on the earlier one too.
        let mut reports = Vec::new();
        for (id, uploaded) in imported {
            reports.push(report(&client, id, uploaded).await?);
        }
        progress.clear();
        if global.json {
            output::print_json(&BTreeMap::from([("builds", &reports)]))?;
        } else {
            reports.iter().try_for_each(|report| report.print(false))?;
            output::remark(format_args!(
                "Next: bundlefarm report stability --project {}",
                self.project
            ));
        }
        let mut exits = reports.iter().map(|report| report.exit(self.allow_unstable));
        Ok(exits.find(|&exit| exit != Exit::Done).unwrap_or(Exit::Done))
    }

    /// What `build` leaves out comes from the command line. Blocks.
    fn read(
        &self,
        build: &PastBuild,
        reader: &Reader,
    ) -> Result<(v1::ImportOptions, Vec<v1::ImportedFile>)> {
        let Reader { folder, progress, .. } = *reader;
        progress.step("reading the bundles");
        let layout = build.layout.as_deref().or(self.layout.as_deref());
        let mut found = find_bundles_with_layout(folder, layout)?;
        self.leave_out_reports(folder, &mut found)?;
        self.refuse_secrets(folder, &found)?;
        if found.bundles.is_empty() {
            return Err(Failure::bad_input(format_args!("{} holds no bundles", folder.display())));
        }
        for warning in &found.warnings {
            progress.remark(format_args!("warning: {warning}"));
        }
        let (files, damage) = reader.read(&found)?;
        let is_past = self.dirs.len() != 1 || self.date.is_some();
        let given = if is_past { self.labels.given() } else { self.labels.or_of_the_job() };
        let labels = v1::Labels {
            revision: build.revision.as_ref().map_or(given.revision, ToString::to_string),
            branch: build.branch.as_ref().map_or(given.branch, ToString::to_string),
            ..given
        };
        let options = v1::ImportOptions {
            project: self.project.to_string(),
            platform: build.platform.as_ref().unwrap_or(&self.platform).to_string(),
            labels: Some(labels),
            missing_files: found.expected.missing.into_iter().collect(),
            damage,
            date: build.date,
        };
        Ok((options, files))
    }

    /// Every file of an import is published.
    fn refuse_secrets(&self, folder: &Path, found: &Found) -> Result<()> {
        let files = found.bundles.iter().flat_map(|bundle| &bundle.files).chain(&found.other_files);
        for path in files.filter(|path| !self.allow_secret.contains(path)) {
            let file = folder.join(path.as_str());
            if self.decryption.is_key_file(&file) {
                let message = format!(
                    "{} holds the project's keys, and players would get it",
                    file.display()
                );
                return Err(Failure::new(Exit::Failed, message).hint("move it out of the folder"));
            }
            if fs_err::metadata(&file)?.len() <= MAX_SECRET_BYTES
                && let Some(kind) = bundlefarm_scan::secret_in(&file)?
            {
                let message =
                    format!("{} {}, and players would get it", file.display(), kind.in_words());
                let hint = format!("move it out of the folder, or pass --allow-secret {path}");
                return Err(Failure::new(Exit::Failed, message).hint(hint));
            }
        }
        Ok(())
    }

    /// `--junit` and `--summary` may point into the folder.
    fn leave_out_reports(&self, folder: &Path, found: &mut Found) -> Result<()> {
        let folder = fs_err::canonicalize(folder)?;
        for report in self.gates.files.paths().filter_map(|file| file.canonicalize().ok()) {
            let is_other = |file: &AssetPath| folder.join(file.as_str()) != report;
            found.bundles.retain(|bundle| bundle.files.iter().all(is_other));
            found.other_files.retain(is_other);
        }
        Ok(())
    }
}

async fn report(client: &Client, id: BuildId, uploaded: Uploaded) -> Result<BuildReport> {
    let (build, bundles) = tokio::try_join!(client.build(id), client.bundles(id, false))?;
    Ok(BuildReport { uploaded: Some(uploaded), ..BuildReport::new(&build, &bundles)? })
}
