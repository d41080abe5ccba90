//! Unreal's layered ini files, and the struct syntax of their values.

use std::collections::{HashMap, HashSet};

use bundlefarm_model::AssetPath;

use crate::ScanError;

/// No setting of the engine nests half as deep.
const MAX_DEPTH: usize = 16;

/// Files are added in the order in which they override each other.
#[derive(Default)]
pub(super) struct Ini {
    /// By section and key, in lower case.
    settings: HashMap<(String, String), Setting>,
}

#[derive(Default)]
struct Setting {
    lines: Vec<(String, Origin)>,
    present: HashSet<String>,
}

#[derive(Clone)]
struct Origin {
    /// `None` for what the engine itself sets.
    file: Option<AssetPath>,
    line: usize,
}

/// Text, or a list in brackets whose items may have names.
pub(super) struct Value {
    name: String,
    text: String,
    items: Vec<Value>,
    origin: Origin,
}

impl Origin {
    fn error(&self, problem: &str) -> ScanError {
        let file = self.file.as_ref().map_or("the engine's defaults", AssetPath::as_str);
        ScanError::BadSetting { file: file.to_owned(), line: self.line, problem: problem.into() }
    }
}

/// Engine versions differ in what they put in quotes.
fn comparable(value: &str) -> String {
    value.replace(['"', ' '], "").to_lowercase()
}

impl Ini {
    pub fn add(&mut self, file: Option<&AssetPath>, text: &str) -> Result<(), ScanError> {
        let mut section = String::new();
        let mut lines = (1..).zip(text.lines().map(str::trim));
        while let Some((number, line)) = lines.next() {
            let origin = Origin { file: file.cloned(), line: number };
            if line.starts_with("<<<<<<<") {
                return Err(origin.error("a merge conflict is unresolved here"));
            } else if let Some((title, _)) =
                line.strip_prefix('[').and_then(|it| it.split_once(']'))
            {
                section = title.trim().to_lowercase();
            } else if !line.starts_with(';') {
                let (key, value) = line.split_once('=').unwrap_or((line, ""));
                let mut value = value.trim().to_owned();
                while value.ends_with('\\')
                    && let Some((_, more)) = lines.next()
                {
                    value.pop();
                    value += more;
                }
                self.apply(&section, key, value, origin);
            }
        }
        Ok(())
    }

    fn apply(&mut self, section: &str, key: &str, value: String, origin: Origin) {
        let name = key.strip_prefix(['+', '-', '.', '!']).unwrap_or(key);
        let operator = &key[..key.len() - name.len()];
        let setting =
            self.settings.entry((section.into(), name.trim().to_lowercase())).or_default();
        let wanted = comparable(&value);
        if matches!(operator, "" | "!") {
            *setting = Setting::default();
        }
        match operator {
            "!" => {}
            "-" if setting.present.remove(&wanted) => {
                setting.lines.retain(|(line, _)| comparable(line) != wanted);
            }
            "-" => {}
            "+" if setting.present.contains(&wanted) => {}
            _ => {
                setting.present.insert(wanted);
                setting.lines.push((value, origin));
            }
        }
    }

    pub fn values(&self, section: &str, key: &str) -> Result<Vec<Value>, ScanError> {
        let setting = self.settings.get(&(section.to_lowercase(), key.to_lowercase()));
        let lines = setting.into_iter().flat_map(|setting| &setting.lines);
        let parse = |(text, origin): &(String, Origin)| {
            let value = Value::parse(&mut text.as_str(), key, origin, 0);
            value.ok_or_else(|| {
                origin.error(&format!("the brackets or quotes of {key} do not match"))
            })
        };
        lines.filter(|(text, _)| !text.is_empty()).map(parse).collect()
    }

    pub fn flag(&self, section: &str, key: &str) -> Result<Option<bool>, ScanError> {
        self.values(section, key)?.last().map(Value::flag).transpose()
    }
}

impl Value {
    /// Leaves `rest` at the comma or bracket that ends the value.
    fn parse(rest: &mut &str, name: &str, origin: &Origin, depth: usize) -> Option<Self> {
        let (mut text, mut items) = ("", Vec::new());
        *rest = rest.trim_start();
        if let Some(quoted) = rest.strip_prefix('"') {
            (text, *rest) = quoted.split_once('"')?;
        } else if let Some(inner) = rest.strip_prefix('(') {
            if depth == MAX_DEPTH {
                return None;
            }
            *rest = inner;
            loop {
                let mut name = "";
                if let Some(end) = rest.find(['=', '(', ')', ',', '"'])
                    && let Some(value) = rest[end..].strip_prefix('=')
                {
                    (name, *rest) = (rest[..end].trim(), value);
                }
                items.push(Self::parse(rest, name, origin, depth + 1)?);
                let after = rest.trim_start();
                *rest = after.strip_prefix([',', ')'])?;
                if after.starts_with(')') {
                    break;
                }
            }
            items.retain(|item| !item.text.is_empty() || !item.items.is_empty());
        } else {
            (text, *rest) = rest.split_at(rest.find([',', ')']).unwrap_or(rest.len()));
        }
        Some(Self { name: name.into(), text: text.trim().into(), items, origin: origin.clone() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `None` for an empty one too.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.items.iter().find(|item| item.name.eq_ignore_ascii_case(name))
    }

    pub fn text_of(&self, name: &str) -> &str {
        self.field(name).map_or("", Self::text)
    }

    pub fn items_of(&self, name: &str) -> &[Self] {
        self.field(name).map_or(&[], |list| &list.items)
    }

    pub fn number(&self) -> Result<i32, ScanError> {
        self.text.parse().map_err(|_| self.is_not("a whole number"))
    }

    pub fn flag(&self) -> Result<bool, ScanError> {
        match &*self.text.to_ascii_lowercase() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.is_not("True or False")),
        }
    }

    pub fn is_not(&self, expected: &str) -> ScanError {
        self.error(&format!("{} is {:?}, which is not {expected}", self.name, self.text))
    }

    pub fn error(&self, problem: &str) -> ScanError {
        self.origin.error(problem)
    }
}
