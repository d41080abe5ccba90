//! A builder's command, in a process group that nothing outlives.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use bundlefarm_model::Platform;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::Program;
use super::conditions::Conditions;
use super::group::{Group, command};
use super::host::{HOME, TEMPORARY};
use super::log::{self, Log};
use super::tail::Tail;

pub(super) enum Ending {
    Exited(ExitStatus),
    Overdue,
    Stopped,
}

/// Also returns the line that best tells why it failed, if it did.
pub(super) fn run(
    program: &Program,
    conditions: &Conditions,
    project: &Path,
    job_file: &Path,
    platform: &Platform,
    stop: &CancellationToken,
    log: &Log,
) -> io::Result<(Ending, String)> {
    let Program { builder, host, secrets } = program;
    let job_folder = job_file.parent().unwrap_or(project);
    let output = tempfile::NamedTempFile::new_in(job_folder)?;
    let mut tail = Tail::new(output.reopen()?, log, secrets);
    // It may hold secrets, so it keeps no name.
    let output = output.into_file();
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
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);

    // An engine would inherit this process's refusal of them.
    bundlefarm_system::allow_huge_pages(true);
    let mut group = Group::start(&mut command)?;
    let ending = Handle::current().block_on(async {
        let deadline = tokio::time::sleep(builder.deadline.0);
        tokio::pin!(deadline);
        loop {
            tokio::select! {
                biased;
                status = group.builder.wait() => break status.map(Ending::Exited),
                () = stop.cancelled() => break Ok(Ending::Stopped),
                () = &mut deadline => break Ok(Ending::Overdue),
                () = tokio::time::sleep(log::INTERVAL) => tail.read()?,
            }
        }
    })?;
    // A helper that lived on could still be writing the outputs.
    drop(group);
    Ok((ending, tail.finish()?))
}

fn private_temporary_folder() -> io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    bundlefarm_system::make_private(folder.path())?;
    Ok(folder)
}
