//! Making a catalog from what the farm has on record of a build's bundles. Blocks.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Cursor, Read};

use bundlefarm_catalogs::{Built, CatalogError, Contents, Loader, Outline};
use bundlefarm_model::{BundleOutput, CatalogSpec, Digest, ProjectId};
use bundlefarm_proto::v1;
use bundlefarm_store::Location;
use tokio::runtime::Handle;

use crate::Worker;
use crate::error::TaskError;
use crate::output::{fetch_output, store_output};

/// A catalog may have a small file for every bundle.
const UPLOADS_AT_ONCE: usize = 32;

pub(crate) fn tool() -> String {
    CatalogSpec::tool(Contents::REVISION)
}

/// Each file is in no bundle, like those that an engine leaves beside its own.
pub(crate) fn write(
    worker: &Worker,
    project: ProjectId,
    task: &v1::Task,
    spec: &CatalogSpec,
) -> Result<Vec<v1::Output>, TaskError> {
    let outline = outline(worker, project, &spec.outline)?;
    let outputs = outline.bundles.iter().map(|bundle| {
        let found = spec.bundles.binary_search_by(|output| output.name.cmp(&bundle.name));
        let lacking = |_| CatalogError::Unfit(format!("the bundle {} is not built", bundle.name));
        found.map(|at| &spec.bundles[at]).map_err(lacking)
    });
    let outputs: Vec<_> = outputs.collect::<Result<_, _>>()?;
    let records = Records::fetch(worker, project, &outline.loader, &outputs)?;
    let built = outputs.iter().map(|output| records.built(output)).collect::<Result<_, _>>()?;
    let (mut outputs, mut uploads) = (Vec::new(), VecDeque::new());
    for (path, bytes) in Contents::new(outline, built)?.files()? {
        let stored = store_output(&worker.store, project, &mut Cursor::new(bytes), &task.stored)?;
        outputs.push(v1::Output {
            file: path.to_string(),
            content: Some(stored.content),
            object: stored.object,
            found: Some(v1::Found::default()),
            ..Default::default()
        });
        uploads.push_back(stored.durable);
        if uploads.len() > UPLOADS_AT_ONCE
            && let Some(oldest) = uploads.pop_front()
        {
            Handle::current().block_on(oldest)?;
        }
    }
    uploads.into_iter().try_for_each(|upload| Handle::current().block_on(upload))?;
    Ok(outputs)
}

fn outline(worker: &Worker, project: ProjectId, pages: &[Digest]) -> Result<Outline, TaskError> {
    let fetched = Handle::current().block_on(worker.session.parts(project, pages, false))?;
    let fetched: HashMap<_, _> = fetched.iter().map(|page| (Digest::of(page), &page[..])).collect();
    let pages = pages.iter().map(|page| fetched.get(page).copied().ok_or(TaskError::NoPart(*page)));
    Ok(Outline::from_pages(pages.collect::<Result<Vec<_>, _>>()?.into_iter())?)
}

/// What the action names only by its hash.
struct Records<'a> {
    worker: &'a Worker,
    wants_objects: bool,
    wants_file_crc: bool,
    objects: HashMap<Digest, Vec<u8>>,
    copies: HashMap<Vec<u8>, String>,
}

impl<'a> Records<'a> {
    fn fetch(
        worker: &'a Worker,
        project: ProjectId,
        loader: &Loader,
        outputs: &[&BundleOutput],
    ) -> Result<Self, TaskError> {
        let mut records = Self {
            worker,
            wants_objects: matches!(loader, Loader::Addressables { .. }),
            wants_file_crc: matches!(loader, Loader::YooAsset { .. }),
            objects: HashMap::new(),
            copies: HashMap::new(),
        };
        let is_wanted = |output: &&&BundleOutput| {
            records.crcs(output).is_none() || records.wants_objects && output.objects.is_some()
        };
        let wanted: Vec<_> = outputs.iter().filter(is_wanted).map(|it| it.digest).collect();
        for record in Handle::current().block_on(worker.session.outputs(project, &wanted))? {
            records.objects.extend(record.objects.map(|json| (Digest::of(&json), json)));
            records.copies.extend(record.object.map(|object| (record.digest, object)));
        }
        Ok(records)
    }

    /// Unity's and the file's, if those on record will do.
    fn crcs(&self, output: &BundleOutput) -> Option<(u32, u32)> {
        output.crc.zip(if self.wants_file_crc { output.file_crc } else { Some(0) })
    }

    fn built(&self, output: &BundleOutput) -> Result<Built, TaskError> {
        let (crc, file_crc) = self.crcs(output).map_or_else(|| self.measure(output), Ok)?;
        let objects = match output.objects.filter(|_| self.wants_objects) {
            Some(digest) => {
                serde_json::from_slice(self.objects.get(&digest).ok_or(TaskError::NoPart(digest))?)?
            }
            None => Vec::new(),
        };
        let BundleOutput { digest: blake3, md5, size, .. } = *output;
        Ok(Built { blake3, md5, size, crc, file_crc, objects })
    }

    fn measure(&self, output: &BundleOutput) -> Result<(u32, u32), TaskError> {
        let BundleOutput { name, digest, size, .. } = output;
        let object = self.copies.get(digest.as_bytes()).ok_or(TaskError::NoCopy)?.as_str().into();
        let at = Location { object, offset: 0, size: *size, digest: *digest };
        let copy = fetch_output(self.worker, at).map_err(|error| match error {
            TaskError::Store(error) => TaskError::Input { bundle: name.clone(), error },
            other => other,
        })?;
        let unread = |cause: bundlefarm_formats::Fault| {
            CatalogError::Unfit(format!(
                "the builder reported no `crc` for the bundle {name}, and its file {cause}"
            ))
        };
        let crc = match output.crc {
            Some(crc) => crc,
            None => bundlefarm_formats::unity_crc(copy.path()).map_err(unread)?,
        };
        Ok((crc, if self.wants_file_crc { file_crc(&mut copy.reopen()?)? } else { 0 }))
    }
}

fn file_crc(file: &mut impl Read) -> io::Result<u32> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize()),
            count => hasher.update(&buffer[..count]),
        }
    }
}
