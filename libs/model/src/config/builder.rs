//! `[builder.NAME]`: an engine's own command, in a project's or a worker's configuration.

mod host;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

pub use host::{Host, Setup};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::values::{check_word, checked_string};
use crate::{
    AssetPath, BundleName, Config, ConfigFault, Glob, InvalidValue, Platform, is_default, word_enum,
};

checked_string!(BuilderName, "builder name", check_word);
checked_string!(
    /// What follows the dot in the file name of a builder's bundle.
    Extension, "extension", check_word
);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Builder {
    /// The program and its arguments. No shell is involved unless you name one.
    pub command: Vec<String>,
    /// Keyed, and only a worker with the same takes the task. A worker's `os` and `arch` default to
    /// its own.
    pub version: String,
    pub os: Option<Os>,
    pub arch: Option<Arch>,

    /// With `true`, it makes every bundle that no group gives another builder or a format.
    pub default: bool,
    /// Patterns of files that every bundle needs. Their content is keyed.
    pub inputs: Vec<Glob>,
    /// Patterns of files that are [laid out but not keyed](builders.md#support-files).
    pub support: Vec<Glob>,
    /// Patterns of code that is laid out, and keyed through the builder's
    /// [hash step](code-changes.md).
    #[serde(skip_serializing_if = "is_default")]
    pub hashed: Vec<Glob>,
    /// In a Unity project, the name of [a bundle](unity-editor.md#the-shader-bundle) for the
    /// engine's and the packages' shaders.
    #[serde(skip_serializing_if = "is_default")]
    pub shader_bundle: Option<BundleName>,
    /// `inputs` (the default), or `project` to lay out every file for first builds, so that an
    /// engine does not evict its import cache. A verification still sees only keyed files.
    pub lay_out: LayOut,
    /// A table that is keyed, and passed on in the job.
    pub options: BTreeMap<String, serde_json::Value>,
    /// Of the bundles' files; `bundle` by default. Keyed.
    pub extension: Option<Extension>,
    /// The folder in which a [whole-project builder](builders.md#whole-project-builders) leaves its
    /// bundles. Keyed.
    pub outputs: Option<Folder>,
    /// With `true`, verifications keep their `keep` folders too. A
    /// [warm match](verification.md#warm-rebuilds) leaves a bundle unverified.
    #[serde(skip_serializing_if = "is_default")]
    pub verify_warm: bool,

    /// Folders that survive between first builds.
    pub keep: Vec<Folder>,
    /// Folders inside those that are wiped before each warm verification.
    pub output_caches: Vec<Folder>,
    /// [Variables](builders.md#the-environment) that the command gets. Their values are keyed.
    pub env: Vec<String>,
    /// Variables such as a licence. Their values are never keyed, stored or logged.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// With `true`, verifications get the user's home folder instead of an empty one.
    #[serde(skip_serializing_if = "is_default")]
    pub share_home: bool,
    /// For one launch, such as `"90m"`; 4 hours by default. The whole process group is then killed.
    #[serde(skip_serializing_if = "is_default")]
    pub deadline: Deadline,
    /// Exit codes that spend no attempt. The worker rests 1 s, then twice as long each time, up to
    /// a minute.
    pub try_later: Vec<i32>,
    /// Launches at once on the whole farm. The lowest that a live worker states holds.
    pub seats: Option<std::num::NonZeroU16>,
    /// Those that a worker builds for; all by default.
    pub platforms: Vec<Platform>,
}

word_enum!(Os, "operating system", {
    Linux = "linux",
    Macos = "macos",
    Windows = "windows",
});

word_enum!(Arch, "architecture", {
    X86_64 = "x86_64",
    Aarch64 = "aarch64",
});

word_enum!(
    /// Which files a builder finds in its folder.
    #[derive(Default)]
    LayOut, "layout", {
    /// Those of the job and its context, `inputs` and `support`.
    #[default]
    Inputs = "inputs",
    Project = "project",
});

/// A folder inside the project, however its separators were typed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Folder(pub AssetPath);

impl Folder {
    /// Whether the path is this folder or lies in it.
    pub fn holds(&self, path: &str) -> bool {
        let rest = path.strip_prefix(self.0.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl<'de> Deserialize<'de> for Folder {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let typed = String::deserialize(input)?.replace('\\', "/");
        let path = typed.trim_start_matches("./").trim_end_matches("/**").trim_end_matches('/');
        if path.contains(['*', '?', ':']) {
            return Err(de::Error::custom(format!(
                "{typed:?} must name one folder in the project"
            )));
        }
        AssetPath::new(path).map(Self).map_err(de::Error::custom)
    }
}

/// How long one launch may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Deadline(pub Duration);

impl Default for Deadline {
    fn default() -> Self {
        Self(Duration::from_secs(4 * 3600))
    }
}

impl fmt::Display for Deadline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl Serialize for Deadline {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Deadline {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
        let duration = match serde_json::Value::deserialize(input)? {
            serde_json::Value::String(text) => humantime::parse_duration(&text).ok(),
            number => number.as_u64().map(Duration::from_secs),
        };
        let expected = "a deadline is seconds or a time such as \"90m\", above 0 and up to 7 days";
        let duration = duration.filter(|duration| !duration.is_zero() && *duration <= LONGEST);
        duration.map(Self).ok_or_else(|| de::Error::custom(expected))
    }
}

impl BuilderName {
    /// The name of the bundle that stands for its hash step.
    pub fn hash_step(&self) -> Result<BundleName, InvalidValue> {
        BundleName::new(&format!("{self}.hashes"))
    }
}

impl Builder {
    pub fn file_of(&self, bundle: &BundleName) -> Result<AssetPath, InvalidValue> {
        let extension = self.extension.as_ref().map_or("bundle", Extension::as_str);
        AssetPath::new(&format!("{}.{extension}", bundle.file_stem()))
    }

    /// The command's arguments and the words in them, any of which may name a script.
    pub fn command_words(&self) -> impl Iterator<Item = &str> {
        const BREAKS: [char; 12] = [' ', '\t', '\n', '"', '\'', ';', '=', '&', '|', '<', '(', ')'];
        self.command.iter().flat_map(|argument| argument.split(BREAKS).chain([argument.as_str()]))
    }

    /// The variables whose values are never stored or logged: `secrets`, and those of `env` that
    /// are named like one.
    pub fn hidden_variables(&self) -> impl Iterator<Item = &String> {
        self.secrets.iter().chain(self.env.iter().filter(|name| host::looks_secret(name)))
    }

    fn check_variables(&self, name: &BuilderName) -> Result<(), ConfigFault> {
        for (key, list) in [("env", &self.env), ("secrets", &self.secrets)] {
            for variable in list {
                // Only the name is shown, since what follows it may be a secret.
                let problem = match variable.split_once(['=', '\0']) {
                    Some((variable, _)) => {
                        format!("`{key}` lists names only; set {variable} in the environment")
                    }
                    None if variable.is_empty() || variable.starts_with('$') => {
                        format!("{variable:?} is not a variable's name")
                    }
                    None if key == "secrets" && self.env.contains(variable) => {
                        format!("{variable} is in both `env` and `secrets`")
                    }
                    None => continue,
                };
                return Err(ConfigFault::at(&[&"builder", name, &key], problem));
            }
        }
        Ok(())
    }
}

impl Config {
    /// The builder that takes the place of the plan, if there is one.
    pub fn whole_project_builder(&self) -> Option<(&BuilderName, &Builder)> {
        self.builders.iter().find(|(_, builder)| builder.outputs.is_some())
    }

    /// Those in use that have a hash step.
    pub fn hashing_builders(&self) -> impl Iterator<Item = &BuilderName> {
        let hashing = self.builders.iter().filter(|(_, builder)| !builder.hashed.is_empty());
        hashing.map(|(name, _)| name).filter(|name| self.uses_builder(name))
    }

    /// Whether any bundle or cooked asset can come from this builder.
    pub fn uses_builder(&self, name: &BuilderName) -> bool {
        let builder = self.builders.get(name);
        builder.is_some_and(|builder| builder.default || builder.outputs.is_some())
            || self.groups.iter().any(|group| group.builder.as_ref() == Some(name))
            || self.cooks.iter().any(|rule| rule.builder == *name)
    }

    pub(crate) fn check_builders(&self) -> Result<(), ConfigFault> {
        self.builders.iter().try_for_each(|(name, builder)| builder.check_variables(name))?;
        let mut takers = (self.builders.iter())
            .filter(|(_, builder)| builder.default || builder.outputs.is_some());
        if let (Some((first, _)), Some((second, _))) = (takers.next(), takers.next()) {
            let problem = format!(
                "builders {first:?} and {second:?} both take every bundle; \
                 only one may have `default` or `outputs`"
            );
            return Err(ConfigFault::at(&[&"builder", second], problem));
        }
        let whole = self.whole_project_builder().map(|(name, _)| name);
        if let Some(name) = whole.filter(|&name| self.builders[name].shader_bundle.is_some()) {
            let problem = format!("builder {name:?} makes its own plan, with no `shader_bundle`");
            return Err(ConfigFault::at(&[&"builder", name, &"shader_bundle"], problem));
        }
        for (position, group) in self.groups.iter().enumerate() {
            let problem = match (&group.builder, whole) {
                (Some(name), _) if !self.builders.contains_key(name) => {
                    format!("there is no [builder.{name}]")
                }
                (Some(_), _) if group.format.is_some() => {
                    format!("group {:?} has both `builder` and `format`", group.name)
                }
                (own, Some(whole)) if own.as_ref() != Some(whole) => format!(
                    "builder {whole:?} builds the whole project, so group {:?} would have no effect",
                    group.name
                ),
                _ => continue,
            };
            return Err(ConfigFault::at(&[&"group", &position, &"builder"], problem));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_and_deadlines_are_read_as_people_type_them() {
        let parse = |keys: &str| Config::parse(&format!("[builder.b]\n{keys}")).unwrap();
        let clean = parse("keep = ['Library/Cache']\ndeadline = 5400");
        assert_eq!(parse("keep = ['.\\Library\\Cache\\']\ndeadline = '1h 30m'"), clean);
        assert_eq!(parse("keep = ['Library/Cache/**']\ndeadline = '90min'"), clean);
        let json = serde_json::to_string(&clean).unwrap();
        assert_eq!(serde_json::from_str::<Config>(&json).unwrap(), clean);
    }

    #[test]
    fn each_mistake_is_reported_with_its_line() {
        let group = "[[group]]\nname = 'g'\ninclude = ['x']\n";
        for (text, expected) in [
            (format!("{group}builder = 'b'"), "line 4: there is no [builder.b]"),
            (
                format!("{group}builder = 'b'\nformat = 'zip'\n[builder.b]"),
                "line 4: group \"g\" has",
            ),
            (
                format!("{group}[builder.b]\noutputs = 'o'"),
                "line 1: builder \"b\" builds the whole",
            ),
            ("[builder.a]\ndefault = true\n[builder.b]\ndefault = true".into(), "line 3: builders"),
            ("[builder.b]\nkeep = ['../up']".into(), "line 2: path \"../up\""),
            ("[builder.b]\nkeep = ['C:\\x']".into(), "line 2: \"C:/x\" must name one folder"),
            ("[builder.b]\ndeadline = 'soon'".into(), "line 2: a deadline is"),
            ("[builder.b]\nenv = ['A=1']".into(), "line 2: `env` lists names only; set A in"),
            ("[builder.b]\nsecrets = ['$A']".into(), "line 2: \"$A\" is not a variable's name"),
            ("[builder.b]\nenv = ['A']\nsecrets = ['A']".into(), "line 3: A is in both"),
            (
                "[builder.b]\noutputs = 'o'\nshader_bundle = 's'".into(),
                "line 3: builder \"b\" makes",
            ),
            ("[builder.b]\nseats = 0".into(), "line 2: invalid value"),
            ("[builder.b]\ncommand = 'sh build.sh'".into(), "line 2: invalid type"),
        ] {
            let error = Config::parse(&text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text}\ngave: {error}");
        }
    }
}
