//! Taking in bundles that an engine built elsewhere.
//!
//! An import is kept as a run of an action that stands for its platform and revision, so two
//! imports of one revision are judged by the same rule as a build and its rebuild.

mod origins;
mod receive;
mod record;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bundlefarm_model::{AssetPath, BundleDiff, BundleName, Digest, Platform, ProjectId};
use bundlefarm_proto::v1::import_request::Step as Said;
use bundlefarm_proto::v1::import_response::Step as Answer;
use bundlefarm_proto::{DIGESTS_PER_PAGE, required, v1};
use bundlefarm_release::gate::BuildFacts;
use prost::Message;
use sqlx::PgPool;
use tonic::Streaming;

use crate::database::{column, storable};
use crate::error::{FarmError, Result};
use crate::grpc::Outbox;
use crate::labels::Labels;
use crate::{Farm, database};
use receive::{Receiver, Stored};

const MAX_FILES: usize = 1_000_000;
const MAX_LISTING_BYTES: usize = 2000 << 20;
const MAX_DIFF_BYTES: usize = 1 << 20;

struct Import {
    project: ProjectId,
    platform: Platform,
    labels: Labels,
    facts: BuildFacts,
    /// With their digests, by path.
    files: BTreeMap<AssetPath, (Digest, v1::ImportedFile)>,
    uploaded: HashMap<Digest, Stored>,
    /// By the path of the earlier import's file.
    diffs: BTreeMap<String, BundleDiff>,
}

pub(crate) async fn import(
    farm: Arc<Farm>,
    options: v1::ImportOptions,
    mut requests: Streaming<v1::ImportRequest>,
    answers: Outbox<v1::ImportResponse>,
) -> Result<()> {
    let answer = |step| answers.send(v1::ImportResponse { step: Some(step) });
    let files = listing(&mut requests).await?;
    let platform: Platform = options.platform.parse()?;
    let content: Vec<_> = files.iter().map(|(path, (digest, _))| (path, digest)).collect();
    let labels = Labels::new(options.labels, &(&platform, content))?;
    let project = database::ensure_project(&farm.pool, &options.project.parse()?).await?;
    let mut import = Import {
        project,
        platform,
        labels,
        facts: BuildFacts::of_import(
            &column(&options.damage, |line| storable(line)),
            &column(&options.missing_files, |file| storable(file)),
        ),
        files,
        uploaded: HashMap::new(),
        diffs: BTreeMap::new(),
    };

    let digests = import.digests();
    let _hold = crate::collect::Hold::take(&farm.pool, project, &digests).await?;
    let held = Stored::find(&mut *farm.pool.acquire().await?, project, &digests).await?;
    let missing: Vec<_> = digests.into_iter().filter(|digest| !held.contains_key(digest)).collect();
    for page in missing.chunks(DIGESTS_PER_PAGE) {
        answer(Answer::Missing(v1::Digests::new(page))).await?;
    }
    let mut rivals = import.rivals(&farm.pool).await?;
    for (path, (_, digest)) in &rivals {
        answer(Answer::Rival(v1::Rival { path: path.clone(), digest: digest.0.into() })).await?;
    }
    answer(Answer::Over(v1::Over {})).await?;

    let mut receiver = Receiver::new(farm.store.clone(), project, missing);
    loop {
        match next(&mut requests).await? {
            Said::Piece(piece) => receiver.take(piece).await?,
            Said::Diff(v1::RivalDiff { path, diff }) => {
                let (theirs, _) =
                    rivals.remove(&path).ok_or(FarmError::Protocol("a diff has no rival"))?;
                if diff.len() <= MAX_DIFF_BYTES {
                    import.diffs.insert(theirs, serde_json::from_str(&diff)?);
                }
            }
            Said::Over(_) => break,
            _ => return Err(FarmError::Protocol("expected contents or diffs")),
        }
    }
    import.uploaded = receiver.finish().await?;
    let id = record::record(&farm.pool, import).await?;
    tracing::info!(build = %id, project = options.project, "import accepted");
    answer(Answer::BuildId(id.to_string())).await
}

pub(crate) async fn next(requests: &mut Streaming<v1::ImportRequest>) -> Result<Said> {
    let request = requests.message().await?.ok_or(FarmError::Protocol("the import ended early"))?;
    Ok(required(request.step, "step")?)
}

async fn listing(
    requests: &mut Streaming<v1::ImportRequest>,
) -> Result<BTreeMap<AssetPath, (Digest, v1::ImportedFile)>> {
    let (mut files, mut bytes) = (BTreeMap::new(), 0);
    while let Said::File(file) = next(requests).await? {
        let names = file.dependencies.iter().chain(Some(&file.bundle).filter(|it| !it.is_empty()));
        names.into_iter().try_for_each(|name| BundleName::new(name).map(drop))?;
        file.assets.iter().try_for_each(|asset| AssetPath::new(asset).map(drop))?;
        bytes += file.encoded_len();
        if files.insert(file.path.parse()?, (file.digest.as_slice().try_into()?, file)).is_some() {
            return Err(FarmError::Protocol("a file is listed twice"));
        }
        if files.len() > MAX_FILES {
            return Err(FarmError::TooLarge { what: "files", limit: MAX_FILES });
        } else if bytes > MAX_LISTING_BYTES {
            return Err(FarmError::TooLarge {
                what: "bytes of entry lists",
                limit: MAX_LISTING_BYTES,
            });
        }
    }
    if files.values().all(|(_, file)| file.bundle.is_empty()) {
        return Err(FarmError::Protocol("an import must hold a bundle"));
    }
    Ok(files)
}

impl Import {
    fn digests(&self) -> Vec<Digest> {
        Vec::from_iter(self.files.values().map(|(digest, _)| *digest).collect::<BTreeSet<_>>())
    }

    /// No worker can decode it, and none is ever given it.
    fn action(&self, revision: impl serde::Serialize) -> Vec<u8> {
        let platform = self.platform.as_str().to_ascii_lowercase();
        serde_json::json!({"import": [platform, revision]}).to_string().into_bytes()
    }

    /// For each of its files, the first other content that the same revision had in its place.
    async fn rivals(&self, pool: &PgPool) -> Result<BTreeMap<String, (String, Digest)>> {
        let Some(revision) = &self.labels.revision else { return Ok(BTreeMap::new()) };
        let earlier: Vec<(String, String, [u8; 32])> = sqlx::query_as(
            "SELECT o.found_bundle, o.file, o.digest
             FROM actions a JOIN runs r ON r.action_id = a.id JOIN outputs o ON o.run_id = r.id
             WHERE a.project_id = $1 AND a.key = $2 AND o.found_bundle <> ''
             GROUP BY 1, 2, 3 ORDER BY min(r.id), 2",
        )
        .bind(self.project.0)
        .bind(Digest::of(&self.action(revision)).0)
        .fetch_all(pool)
        .await?;
        let mut own = HashMap::<&str, Vec<(&AssetPath, Digest)>>::new();
        for (path, (digest, file)) in &self.files {
            own.entry(&file.bundle).or_default().push((path, *digest));
        }
        let mut rivals = BTreeMap::new();
        for (bundle, theirs, digest) in earlier {
            let files = own.get(bundle.as_str()).map_or(&[][..], Vec::as_slice);
            let is_alike =
                |path: &AssetPath| files.len() == 1 || theirs.ends_with(path.extension());
            let alike = files.iter().filter(|(path, _)| is_alike(path));
            if alike.clone().all(|(_, own)| own.0 != digest)
                && let Some((path, _)) = alike.min_by_key(|(path, _)| path.as_str() != theirs)
            {
                rivals.entry(path.to_string()).or_insert((theirs, Digest(digest)));
            }
        }
        Ok(rivals)
    }
}
