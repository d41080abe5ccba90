//! Runs a studio's own commands for the references of its own formats, once for each content.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use bundlefarm_model::{AssetPath, Digest, Reference, ReferenceScanner};
use rayon::prelude::*;

use super::listed;
use crate::cache::Stamp;
use crate::inventory::Section;
use crate::project::{Project, Scanned, locate};
use crate::walk::FileEntry;
use crate::{ScanError, ScanOptions};

/// What scanners printed, by a hash of the scanner and of the file's path and content.
type Printed = BTreeMap<String, String>;

/// By the position of each file that has a scanner.
pub(super) fn run<T: Sync>(
    project: &mut Project,
    options: &ScanOptions,
    files: &[FileEntry],
    scanned: &[Scanned<T>],
) -> Result<HashMap<usize, Vec<Reference>>, ScanError> {
    if options.scanners.is_empty() {
        return Ok(HashMap::new());
    }
    let digest_of = |word: &str| {
        let path = AssetPath::resolve("", word)?;
        Some(scanned[files.binary_search_by(|file| file.path.cmp(&path)).ok()?].digest)
    };
    let identify = |scanner: &ReferenceScanner| {
        // A script may also lie outside the project, or in a hidden folder.
        let content =
            |word: &str| digest_of(word).or_else(|| hash_file(&project.root().join(word)));
        let words = scanner.command.iter().flat_map(|it| it.split_whitespace().chain([&**it]));
        format!("{:?}", (&scanner.command, &scanner.version, Vec::from_iter(words.map(content))))
    };
    let identities = Vec::from_iter(options.scanners.iter().map(identify));
    let cache_file = options.cache_file.as_ref().map(|it| it.with_added_extension("scanners"));
    let stored = cache_file.as_ref().and_then(|file| fs::read(file).ok());
    let known: Printed = stored.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();

    let (root, absent) = (project.root(), project.absent.as_deref());
    let scan_one = |(position, (file, scanned)): (usize, (&FileEntry, &Scanned<T>))| {
        let path = &file.path;
        let reads =
            |it: &ReferenceScanner| it.suffixes.iter().any(|it| it.strip(path.as_str()).is_some());
        let scanner = options.scanners.iter().position(reads).filter(|_| !scanned.lfs_pointer)?;
        let key = format!("{}\n{path}\n{}", identities[scanner], scanned.digest);
        let key = Digest::of(key.as_bytes()).to_string();
        let text = match known.get(&key).cloned().or_else(|| absent?.get(Section::Notes, &key)) {
            Some(text) => Ok(text),
            None if file.stamp == Stamp::ABSENT => Err(ScanError::NeedsWholeCheckout(path.clone())),
            None => ask(&options.scanners[scanner], root, path, scanned.digest),
        };
        Some((position, key, text))
    };
    let results: Vec<_> = files.par_iter().zip(scanned).enumerate().filter_map(scan_one).collect();

    let answers = results.iter().filter_map(|(_, key, text)| Some((key, text.as_ref().ok()?)));
    let printed: Printed = answers.map(|(key, text)| (key.clone(), text.clone())).collect();
    if let Some(file) = cache_file.filter(|_| printed != known)
        && let Err(cause) = save(&file, &printed)
    {
        project.warnings.push(format!("the next scan will be slower: {}: {cause}", file.display()));
    }
    if let Some(inventory) = &mut project.inventory {
        inventory.add(Section::Notes, &Vec::from_iter(printed.iter().map(|it| (&**it.0, it.1))));
    }
    let parse = |(position, _, text): (usize, _, Result<String, ScanError>)| {
        let path = &files[position].path;
        let bad = |problem| failed(path, format!("what it printed {problem}"));
        Ok((position, listed::parse(path, &text?).map_err(bad)?))
    };
    results.into_iter().map(parse).collect()
}

fn failed(path: &AssetPath, problem: String) -> ScanError {
    ScanError::Scanner { path: path.clone(), problem }
}

fn hash_file(file: &Path) -> Option<Digest> {
    let file = file.is_file().then(|| File::open(file).ok())??;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().into())
}

fn ask(
    scanner: &ReferenceScanner,
    root: &Path,
    path: &AssetPath,
    digest: Digest,
) -> Result<String, ScanError> {
    let Some((program, arguments)) = scanner.command.split_first() else {
        return Err(failed(path, "it has no command".into()));
    };
    let mut command = Command::new(match program.contains(['/', '\\']) {
        true => root.join(program),
        false => program.into(),
    });
    // A name that starts with a dash must not pass for an option.
    let output = command.args(arguments).arg(format!("./{path}")).current_dir(root).output();
    let output = output.map_err(|cause| failed(path, format!("cannot run {program}: {cause}")))?;
    // What it said of other bytes must not be remembered for these.
    if hash_file(&locate(root, path.as_str())) != Some(digest) {
        return Err(ScanError::Moved(path.as_str().into()));
    }
    if output.status.success() {
        return Ok(listed::decode(&output.stdout));
    }
    let said = listed::decode(&output.stderr);
    let last = said.trim_end().lines().next_back().unwrap_or("it printed no error");
    Err(failed(path, format!("{last} ({})", output.status)))
}

/// A torn file is no JSON, and so an empty cache.
fn save(file: &Path, printed: &Printed) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let temporary = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::write(&temporary, serde_json::to_vec(printed)?)?;
    bundlefarm_system::rename(temporary, file)
}
