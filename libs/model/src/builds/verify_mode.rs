//! Which bundles are rebuilt and compared, and what a difference was traced to.

use std::fmt;
use std::str::FromStr;

use crate::{InvalidValue, word_enum};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum VerifyMode {
    /// Those that are still unverified.
    #[default]
    Changed,
    All,
    Off,
    /// This many percent, whether they are verified already or not.
    Sample(u8),
}

impl VerifyMode {
    /// A stale step would give stale hits that keep their verdicts, so it is always verified.
    pub fn for_hash_step(self) -> Self {
        if self == Self::All { self } else { Self::Changed }
    }

    /// Any bundle that is verified must hold verified cooks alone.
    pub fn for_cooks(self) -> Self {
        if self == Self::Off { self } else { self.for_hash_step() }
    }
}

impl FromStr for VerifyMode {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let sample = |mode: &str| {
            let percent = mode.strip_prefix("sample:")?.trim_end_matches('%').trim().parse().ok();
            percent.filter(|&percent| percent <= 100).map(Self::Sample)
        };
        let problem = "is not one of: changed all off sample:N (N percent, up to 100)";
        match text.to_ascii_lowercase().as_str() {
            "changed" => Ok(Self::Changed),
            "all" => Ok(Self::All),
            "off" => Ok(Self::Off),
            mode => sample(mode).ok_or_else(|| InvalidValue::new("verify mode", text, problem)),
        }
    }
}

impl fmt::Display for VerifyMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed => f.write_str("changed"),
            Self::All => f.write_str("all"),
            Self::Off => f.write_str("off"),
            Self::Sample(percent) => write!(f, "sample:{percent}"),
        }
    }
}

word_enum!(
    /// What an unstable bundle's bytes depend on besides its inputs.
    Variation, "variation", {
    Clock = "clock",
    Random = "random",
    Folder = "folder",
    TimeZone = "time-zone",
    Locale = "locale",
    Umask = "umask",
    FileOrder = "file-order",
    Company = "company",
    Home = "home",
    KeptFolders = "kept-folders",
    UnkeyedFiles = "unkeyed-files",
    Support = "support",
    Hashed = "hashed",
    Worker = "worker",
});

impl Variation {
    /// For people, as the end of "it depends on".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Clock => "the clock",
            Self::Random => "chance, such as a random id: equal rebuilds differ",
            Self::Folder => "the working folder",
            Self::TimeZone => "the time zone",
            Self::Locale => "the locale",
            Self::Umask => "the umask",
            Self::FileOrder => "directory order, the order in which its files were created",
            Self::Company => "its batch company, the other bundles in the same launch",
            Self::KeptFolders => "the import cache or whatever else is in the kept folders",
            Self::Home => {
                "the user's home or temporary folder; move what it reads there into the project, \
                 or set `share_home`"
            }
            Self::UnkeyedFiles => {
                "files that are not keyed, which `lay_out = \"project\"` shows it; add them to `inputs`"
            }
            Self::Support => "the support files, `PATH` or a program that the command names",
            Self::Hashed => {
                "an edit to a hashed file that the hash step missed; mend the step, or add the \
                 file to `inputs`"
            }
            Self::Worker => "the worker",
        }
    }
}
