//! `project.godot`, read into the same values as an export's settings.

use bundlefarm_model::{ConfigError, OBJECT_CLASS, ProjectSettings};
use serde_json::{Map, Value};

use super::MAX_DEPTH;

pub fn parse_project_settings(text: &str) -> Result<ProjectSettings, ConfigError> {
    let mut parser = Parser(text);
    parser.settings().ok_or_else(|| ConfigError {
        line: 1 + text[..text.len() - parser.0.len()].matches('\n').count(),
        problem: "this setting is not as Godot writes one".to_owned(),
    })
}

/// A dictionary's key may be any value.
pub(super) fn key_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Holds the text that is left.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn settings(&mut self) -> Option<ProjectSettings> {
        let (mut settings, mut section) = (ProjectSettings::new(), String::new());
        while let Some(next) = self.peek() {
            if self.eat('[') {
                section = format!("{}/", self.until(|c| matches!(c, ']' | '\n')));
                self.expect(']')?;
                continue;
            }
            let name = match next {
                '"' => self.string()?,
                _ => self.until(|c| matches!(c, '=' | '\n')).trim_end().to_owned(),
            };
            self.expect('=')?;
            settings.insert(section.clone() + &name, self.value(0)?);
        }
        Some(settings)
    }

    fn value(&mut self, depth: u32) -> Option<Value> {
        // These mark a StringName and a NodePath.
        let _ = self.eat('&') || self.eat('^');
        if self.peek().filter(|_| depth < MAX_DEPTH)? == '"' {
            return self.string().map(Value::from);
        } else if self.eat('[') {
            return self.list(']', depth).map(Value::from);
        } else if self.eat('{') {
            return self.pairs('}', depth).map(Value::from);
        }
        let word = self.word();
        if matches!(word, "Array" | "Dictionary") && self.eat('[') {
            self.until(|c| c == ']');
            self.expect(']')?;
        }
        if !self.eat('(') {
            return match word {
                "null" | "nil" | "inf_neg" => Some(Value::Null),
                "true" | "false" => Some((word == "true").into()),
                _ => word
                    .parse::<i64>()
                    .map(Value::from)
                    .or(word.parse::<f64>().map(Value::from))
                    .ok(),
            };
        }
        match word {
            "Object" => {
                let class = self.word();
                self.eat(',');
                let mut object = self.pairs(')', depth)?;
                object.insert(OBJECT_CLASS.to_owned(), class.into());
                Some(object.into())
            }
            "Array" | "Dictionary" | "StringName" => self.list(')', depth)?.pop(),
            _ => self.list(')', depth).map(Value::from),
        }
    }

    fn list(&mut self, end: char, depth: u32) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        while !self.eat(end) {
            values.push(self.value(depth + 1)?);
            self.eat(',');
        }
        Some(values)
    }

    fn pairs(&mut self, end: char, depth: u32) -> Option<Map<String, Value>> {
        let mut pairs = Map::new();
        while !self.eat(end) {
            let key = key_of(self.value(depth + 1)?);
            self.expect(':')?;
            pairs.insert(key, self.value(depth + 1)?);
            self.eat(',');
        }
        Some(pairs)
    }

    fn string(&mut self) -> Option<String> {
        self.expect('"')?;
        let (mut text, mut rest) = (String::new(), self.0.chars());
        loop {
            text.push(match rest.next()? {
                '"' => break,
                '\\' => match rest.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'u' => {
                        let digits: String = rest.by_ref().take(4).collect();
                        let code = u32::from_str_radix(&digits, 16).ok()?;
                        char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
                    }
                    other => other,
                },
                other => other,
            });
        }
        self.0 = rest.as_str();
        Some(text)
    }

    fn word(&mut self) -> &'a str {
        self.peek();
        self.until(|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.' | '-' | '+'))
    }

    fn until(&mut self, stops: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(stops).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Passes over space and comments.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.0 = self.0.trim_start();
            match self.0.chars().next()? {
                ';' | '#' => self.until(|c| c == '\n'),
                next => return Some(next),
            };
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.expect(wanted).is_some()
    }

    fn expect(&mut self, wanted: char) -> Option<()> {
        self.peek();
        self.0 = self.0.strip_prefix(wanted)?;
        Some(())
    }
}
