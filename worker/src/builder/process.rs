//! A builder's command, in a process group that nothing outlives.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use bundlefarm_model::Platform;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::Program;
use super::conditions::Conditions;
use super::group::{Group, command};
use super::host::{HOME, TEMPORARY};
use super::secrets::Secrets;

/// Of a longer log, the start and the end are kept.
const LOG_START_BYTES: u64 = 64 << 10;
const LOG_END_BYTES: u64 = 960 << 10;

pub(super) enum Ending {
    Exited(ExitStatus),
    Overdue,
    Stopped,
}

/// Also returns the log, without secrets.
pub(super) fn run(
    program: &Program,
    conditions: &Conditions,
    project: &Path,
    job_file: &Path,
    platform: &Platform,
    stop: &CancellationToken,
) -> io::Result<(Ending, String)> {
    let Program { builder, host, secrets } = program;
    let job_folder = job_file.parent().unwrap_or(project);
    let mut log = tempfile::tempfile_in(job_folder)?;
    let mut command = command(&builder.command, project, host, conditions);
    command.current_dir(project).env_clear().envs(&host.system).envs(&host.home);
    let values = host.env.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    command.envs(values).envs(&secrets.values);
    // Not in the workspace, whose path is too long for the sockets that engines put there.
    let temporary = conditions.hides_home().then(private_temporary_folder).transpose()?;
    if let Some(temporary) = &temporary {
        command.envs(TEMPORARY.iter().map(|name| (name, temporary.path())));
    }
    if conditions.hides_home() && !builder.share_home {
        let home = job_folder.join("home");
        fs_err::create_dir_all(&home)?;
        command.envs(HOME.iter().map(|name| (name, &home)));
    }
    command.envs(conditions.environment()).env("BUNDLEFARM_JOB", job_file);
    command.env("BUNDLEFARM_PLATFORM", platform.as_str());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);

    // An engine would inherit this process's refusal of them.
    bundlefarm_system::allow_huge_pages(true);
    let mut group = Group::start(&mut command)?;
    let ending = Handle::current().block_on(async {
        tokio::select! {
            biased;
            status = group.builder.wait() => status.map(Ending::Exited),
            () = stop.cancelled() => Ok(Ending::Stopped),
            () = tokio::time::sleep(builder.deadline.0) => Ok(Ending::Overdue),
        }
    })?;
    // A helper that lived on could still be writing the outputs.
    drop(group);
    Ok((ending, read_log(&mut log, secrets)?))
}

fn private_temporary_folder() -> io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    bundlefarm_system::make_private(folder.path())?;
    Ok(folder)
}

fn read_log(log: &mut std::fs::File, secrets: &Secrets) -> io::Result<String> {
    let left_out = log.metadata()?.len().saturating_sub(LOG_START_BYTES + LOG_END_BYTES);
    let mut read = |start: u64, length: u64| -> io::Result<String> {
        let mut bytes = Vec::new();
        log.seek(SeekFrom::Start(start))?;
        log.take(length).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    if left_out == 0 {
        return Ok(secrets.mask(&read(0, LOG_START_BYTES + LOG_END_BYTES)?));
    }
    let (start, end) =
        (read(0, LOG_START_BYTES)?, read(LOG_START_BYTES + left_out, LOG_END_BYTES)?);
    let (start, end) = secrets.mask_around_cut(&start, &end);
    Ok(format!("{start}\n[{left_out} bytes left out]\n{end}"))
}
