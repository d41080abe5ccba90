//! What makes a well-formed configuration wrong, and on which line.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;

use toml::de::{DeTable, DeValue};

use crate::{Budget, Compression, Config, ConfigError, Format, Group, Platform, Size};

/// A problem, with the keys and array positions that lead to it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct ConfigFault {
    keys: Vec<String>,
    problem: String,
}

impl ConfigFault {
    pub(crate) fn at(keys: &[&dyn Display], problem: String) -> Self {
        Self { keys: keys.iter().map(ToString::to_string).collect(), problem }
    }

    pub(super) fn under(mut self, keys: &[&dyn Display]) -> Self {
        self.keys.splice(..0, keys.iter().map(ToString::to_string));
        self
    }

    /// Points at the deepest of its keys that `text` has.
    pub(crate) fn locate(self, text: &str) -> ConfigError {
        let root = DeTable::parse(text).ok().map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut offset) = (root.as_ref(), 0);
        for key in &self.keys {
            let Some(inner) = value.and_then(|value| match key.parse::<usize>() {
                Ok(position) if value.is_array() => value.get(position),
                _ => value.get(key.as_str()),
            }) else {
                break;
            };
            (value, offset) = (Some(inner.get_ref()), inner.span().start);
        }
        ConfigError::at_offset(text, offset, self.problem)
    }
}

impl Config {
    /// [`Config::parse`] has done this already; a configuration that came as JSON needs it.
    pub fn check(&self) -> Result<(), ConfigFault> {
        check_output(self.format, self.compression, self.max_size)?;
        check_platform_names(&self.platform)?;
        for (name, own) in &self.platform {
            check_output(own.format.or(self.format), own.compression, own.max_size)
                .map_err(|fault| fault.under(&[&"platform", name]))?;
        }
        let aimless = |budget: &Budget| budget.bundles.is_empty() == budget.chunk.is_none();
        if let Some(position) = self.lint.budget.iter().position(aimless) {
            let problem = "a budget needs either `bundles` or `chunk`".to_owned();
            return Err(ConfigFault::at(&[&"lint", &"budget", &position], problem));
        }
        let mut positions = HashMap::new();
        for (position, group) in self.groups.iter().enumerate() {
            if positions.insert(group.name.as_str(), position).is_some() {
                let problem = format!("two groups are named {:?}", group.name);
                return Err(ConfigFault::at(&[&"group", &position, &"name"], problem));
            }
            self.check_group(group).map_err(|fault| fault.under(&[&"group", &position]))?;
        }
        if let Some(position) = self.moves.iter().position(|it| it.from.is_empty()) {
            let problem = "a move needs a bundle in `from`".to_owned();
            return Err(ConfigFault::at(&[&"move", &position, &"from"], problem));
        }
        self.check_builders()?;
        self.check_offers()?;
        self.check_own_engine()?;
        self.check_catalog()?;
        self.release.check()?;
        check_parents(&self.groups, &positions)
    }

    fn check_group(&self, group: &Group) -> Result<(), ConfigFault> {
        let on_a_platform =
            group.platform.values().any(|own| own.include.is_some() || own.list.is_some());
        if group.include.is_empty() && group.list.is_none() && !on_a_platform {
            let problem = format!("group {:?} needs `include` or `list`", group.name);
            return Err(ConfigFault::at(&[&"name"], problem));
        }
        let format = group.format.or(self.format);
        check_output(format, group.compression, group.max_size)?;
        check_platform_names(&group.platform)?;
        group.platform.iter().try_for_each(|(name, own)| {
            check_output(own.format.or(group.format), own.compression, own.max_size)
                .map_err(|fault| fault.under(&[&"platform", name]))
        })
    }
}

fn check_output(
    format: Option<Format>,
    compression: Option<Compression>,
    max_size: Option<Size>,
) -> Result<(), ConfigFault> {
    if max_size == Some(Size(0)) {
        let problem = "`max_size` must be above 0; leave it out for no limit".to_owned();
        return Err(ConfigFault::at(&[&"max_size"], problem));
    }
    format.zip(compression).map_or(Ok(()), |(format, compression)| format.check(compression))
}

impl Format {
    pub fn check(self, compression: Compression) -> Result<(), ConfigFault> {
        if self.compressions().contains(&compression) {
            return Ok(());
        }
        let allowed: Vec<_> = self.compressions().iter().map(|one| one.as_str()).collect();
        let problem =
            format!("{self} has no {compression} compression; it takes: {}", allowed.join(", "));
        Err(ConfigFault::at(&[&"compression"], problem))
    }
}

pub(super) fn check_platform_names<T>(
    overrides: &BTreeMap<Platform, T>,
) -> Result<(), ConfigFault> {
    let mut seen = HashSet::new();
    match overrides.keys().find(|name| !seen.insert(name.as_str().to_ascii_lowercase())) {
        Some(name) => {
            let problem = format!("platform {name:?} is given twice, in different letter case");
            Err(ConfigFault::at(&[&"platform", name], problem))
        }
        None => Ok(()),
    }
}

fn check_parents(groups: &[Group], positions: &HashMap<&str, usize>) -> Result<(), ConfigFault> {
    let mut first_walk = vec![None; groups.len()];
    for start in 0..groups.len() {
        let mut at = start;
        while let (None, Some(parent)) = (first_walk[at], &groups[at].parent) {
            first_walk[at] = Some(start);
            let fault = |problem| ConfigFault::at(&[&"group", &at, &"parent"], problem);
            let next = positions.get(parent.as_str());
            let next = *next.ok_or_else(|| fault(format!("parent {parent:?} is not a group")))?;
            if first_walk[next] == Some(start) {
                return Err(fault(format!("group {:?} is its own ancestor", groups[at].name)));
            }
            at = next;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_may_be_in_any_letter_case() {
        let typed = Config::parse("format = 'UnityFS'\ncompression = 'LZ4'").unwrap();
        assert_eq!(
            (typed.format, typed.compression),
            (Some(Format::UnityFs), Some(Compression::Lz4))
        );
    }

    #[test]
    fn each_mistake_is_reported_with_its_line() {
        let group = |name: &str| format!("[[group]]\nname = '{name}'\ninclude = ['x']\n");
        let (a, b) = (group("a"), group("b"));
        for (text, expected) in [
            (format!("{a}incldue = []"), "line 4: unknown field `incldue`"),
            (format!("{a}exclude = [\n'a[']"), "line 4: pattern \"a[\" is invalid"),
            (format!("{a}{a}"), "line 5: two groups are named \"a\""),
            (format!("{a}{b}parent = 'c'"), "line 7: parent \"c\" is not a group"),
            (format!("{a}parent = 'b'\n{b}parent = 'a'"), "line 8: group \"b\" is its own"),
            (format!("{a}chunk = -1"), "line 4: invalid value: integer `-1`, expected \"auto\""),
            (format!("{a}max_size = 'big'"), "line 4: invalid value: string \"big\""),
            (format!("{a}[group.platform.ios]\nmax_size = 0"), "line 5: `max_size` must be"),
            ("\n[[group]]\nname = 'a'".into(), "line 3: group \"a\" needs `include` or `list`"),
            ("[[move]]\nname = 'a'\nfrom = []".into(), "line 3: a move needs a bundle"),
            ("[lint.level]\ntiny = 'error'".into(), "line 2: unknown variant `tiny`"),
            ("\n[[lint.budget]]\nmax_size = 1".into(), "line 2: a budget needs either"),
            ("format = 'zip'\ncompression = 'lz4'".into(), "line 2: zip has no lz4"),
        ] {
            let error = Config::parse(&text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text}\ngave: {error}");
        }
    }
}
