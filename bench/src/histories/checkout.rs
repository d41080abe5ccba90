//! A project on disk, changed as people and their tools change files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::project::{Kind, Project, Setting};

pub struct Checkout {
    root: PathBuf,
    project: Project,
    files: BTreeMap<String, String>,
}

impl Checkout {
    pub fn new(folder: &Path, name: &str, project: &Project) -> Result<Self> {
        let mut checkout =
            Self { root: folder.join(name), project: project.clone(), files: BTreeMap::new() };
        checkout.update(project, false)?;
        Ok(checkout)
    }

    pub fn out(&self) -> PathBuf {
        self.root.with_extension("out")
    }

    /// Gives a `build` command the project, and the settings that are not in files.
    pub fn describe(&self, command: &mut Command) {
        let project = &self.project;
        let platform = project.pick(Setting::Platform, &["Android", "iOS", "WebGL"]);
        command.arg(&self.root).args(["--platform", platform]);
        if project.kind.has_builder() {
            let is_honest = project.kind != Kind::Importer;
            let fingerprint = if is_honest { project.setting(Setting::Support) } else { 0 };
            command.args(["--fingerprint", &fingerprint.to_string()]);
            command.env("ENGINE", format!("engine-{}", project.setting(Setting::Version)));
            match project.pick(Setting::Variable, &["low", "high", "", "unset"]) {
                "unset" => command.env_remove("QUALITY"),
                value => command.env("QUALITY", value),
            };
        }
    }

    /// With its sidecar. The files keep their times, as they do for `mv`.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        for suffix in ["", ".meta"] {
            let (from, to) = (format!("{from}{suffix}"), format!("{to}{suffix}"));
            if let Some(content) = self.files.remove(&from) {
                fs_err::rename(self.root.join(from), self.root.join(&to))?;
                self.files.insert(to, content);
            }
        }
        Ok(())
    }

    /// Touches only the files that differ, and writes those in place.
    pub fn update(&mut self, project: &Project, keep_times: bool) -> Result<()> {
        let files = project.files();
        for gone in self.files.keys().filter(|path| !files.contains_key(*path)) {
            fs_err::remove_file(self.root.join(gone))?;
        }
        for (path, content) in files.iter().filter(|&(path, new)| self.files.get(path) != Some(new))
        {
            let file = self.root.join(path);
            let before = file.metadata().and_then(|found| found.modified()).ok();
            fs_err::create_dir_all(file.parent().unwrap_or(&self.root))?;
            fs_err::write(&file, content)?;
            if let Some(before) = before.filter(|_| keep_times) {
                std::fs::File::open(&file)?.set_modified(before)?;
            }
        }
        (self.files, self.project) = (files, project.clone());
        Ok(())
    }
}
