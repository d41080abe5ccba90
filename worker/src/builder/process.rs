//! A builder's command, in a process group that nothing outlives.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use bundlefarm_model::Platform;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::Program;
use super::conditions::Conditions;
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
    let mut command = command(&builder.command, project, conditions);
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
    super::workspace::make_private(folder.path())?;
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

/// The shell only sets the umask. The command reaches it as arguments, never as code.
#[cfg(unix)]
fn command(words: &[String], _: &Path, conditions: &Conditions) -> Command {
    let mut command = Command::new("/bin/sh");
    let script = format!("umask {:03o} && exec \"$@\"", conditions.umask());
    command.args(["-c", &script, "builder"]).args(words);
    command
}

/// Windows would look for `tools\build.cmd` from the worker's own folder.
#[cfg(not(unix))]
fn command(words: &[String], project: &Path, _: &Conditions) -> Command {
    let program = words.first().map_or("", String::as_str);
    let is_path = program.contains(['/', '\\']);
    let mut command = Command::new(if is_path { project.join(program) } else { program.into() });
    command.args(words.iter().skip(1));
    command
}

struct Group {
    builder: Child,
    /// Leads the group, and kills it when its input closes: even after a `kill -9` of the worker.
    #[cfg(unix)]
    watchdog: std::process::Child,
}

#[cfg(unix)]
impl Group {
    fn start(command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        let mut watchdog = std::process::Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        match command.process_group(watchdog.id() as i32).spawn() {
            Ok(builder) => Ok(Self { builder, watchdog }),
            Err(error) => watchdog.wait().and(Err(error)),
        }
    }

    fn kill(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::KILL);
        let _ = self.watchdog.wait();
    }
}

#[cfg(not(unix))]
impl Group {
    fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { builder: command.spawn()? })
    }

    fn kill(&mut self) {
        // Once the builder has exited, its number may be another program's.
        let Some(id) = self.builder.id() else { return };
        let tree = ["/F", "/T", "/PID", &id.to_string()];
        let _ = std::process::Command::new("taskkill").args(tree).output();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let _ = Handle::current().block_on(self.builder.kill());
    }
}
