//! Patterns for paths and bundle names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ConfigError, MAX_PATH_BYTES, composed};

/// A pattern in which `*` stops at `/` and `**` does not. A backslash is a folder separator.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("pattern {pattern:?} {problem}")]
pub struct InvalidGlob {
    pattern: String,
    problem: String,
}

impl Glob {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Reads a group's list file: a path or pattern a line, and `#` starts a comment line.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, ConfigError> {
        let mut globs = Vec::new();
        for (line, entry) in (1..).zip(text.lines()) {
            let entry = entry.trim().trim_matches('"');
            if crate::is_conflict_marker(entry) {
                return Err(ConfigError::merge_conflict(line));
            }
            if !entry.is_empty() && !entry.starts_with('#') {
                let wrong = |error: InvalidGlob| ConfigError { line, problem: error.to_string() };
                globs.push(entry.parse().map_err(wrong)?);
            }
        }
        globs.sort();
        globs.dedup();
        Ok(globs)
    }
}

impl FromStr for Glob {
    type Err = InvalidGlob;

    fn from_str(text: &str) -> Result<Self, InvalidGlob> {
        let wrong = |problem: &str| InvalidGlob {
            pattern: text.chars().take(200).collect(),
            problem: problem.to_owned(),
        };
        let parts: Vec<&str> =
            text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let pattern = parts.join("/");
        if pattern.is_empty() {
            Err(wrong("is empty; \"**\" matches everything"))
        } else if pattern.len() > MAX_PATH_BYTES {
            Err(wrong("is too long"))
        } else if pattern.contains(char::is_control) {
            Err(wrong("holds a control character; write folders with /"))
        } else if parts.contains(&"..") || (parts[0].len() == 2 && parts[0].ends_with(':')) {
            Err(wrong("must be relative to the project and stay inside it"))
        } else if parts.iter().any(|part| part.starts_with("**.")) {
            Err(wrong("needs ** as a folder of its own, as in **/*.png"))
        } else if let Err(error) = globset::Glob::new(&pattern) {
            Err(wrong(&format!("is invalid: {}", error.kind())))
        } else {
            Ok(Self(pattern))
        }
    }
}

impl TryFrom<String> for Glob {
    type Error = InvalidGlob;

    fn try_from(text: String) -> Result<Self, InvalidGlob> {
        text.parse()
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

crate::checked_string!(
    /// A pattern for names that are no paths, such as those of bundles and branches. `*` stops at `/`.
    NamePattern, "pattern", |text| crate::check_text(text, MAX_PATH_BYTES)
);

impl NamePattern {
    /// A name stands for itself even if it holds brackets, and however its accents are encoded.
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let pattern = composed(self.as_str()).into_owned();
        let glob = pattern
            .contains(['*', '?', '[', '{', '\\'])
            .then(|| globset::GlobBuilder::new(&pattern).literal_separator(true).build());
        let glob = glob.and_then(Result::ok).map(|glob| glob.compile_matcher());
        move |name| {
            let name = composed(name);
            name == pattern || glob.as_ref().is_some_and(|it| it.is_match(&*name))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_saved_on_windows_reads_like_a_clean_one() {
        let saved = "# heroes\r\n\r\n\".\\Art\\b c.png\"  \r\nArt\\Ui\\\r\nArt/Ui\r\n";
        assert_eq!(Glob::parse_list(saved), Glob::parse_list("Art/Ui\nArt/b c.png"));
        assert_eq!(Glob::parse_list(saved).unwrap().len(), 2);
    }

    #[test]
    fn a_bad_entry_is_named_by_its_line() {
        for bad in ["a/[b", "C:\\game\\a.png", "../a", "<<<<<<< HEAD", "a/**.png"] {
            assert_eq!(Glob::parse_list(&format!("a\n\n{bad}\n")).unwrap_err().line, 3, "{bad}");
        }
    }
}
