//! The constant expressions that `preload` takes. They may name other scripts' constants, so they
//! are parsed with each script and worked out once all are known.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::MAX_PATH_BYTES;
use serde::{Deserialize, Serialize};

use super::script::Token::{self, Mark, Text, Word};

const MAX_DEPTH: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) enum Expression {
    Literal(String),
    /// `A.B["c"][0]` is `A`, `B`, `c` and `0`.
    Name(Vec<String>),
    /// `preload(path)`, and the members that follow it.
    Script(Box<Expression>, Vec<String>),
    Sum(Vec<Expression>),
    /// `text % values`.
    Format(Box<Expression>, Vec<Expression>),
}

/// Scopes are not told apart: a name has each value that the file gives it anywhere.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Constants {
    /// An item of a dictionary or array is there as `NAME.key`.
    pub values: BTreeMap<String, Vec<Expression>>,
    pub inner_classes: BTreeSet<String>,
    /// What it extends.
    pub bases: Vec<Expression>,
    /// The arguments of `preload` that are more than a string.
    pub preloads: Vec<Expression>,
}

impl Constants {
    /// `rest` starts at the value.
    pub fn define(&mut self, name: &str, mut rest: &[Token]) {
        self.read(name.to_owned(), &mut rest, 0);
    }

    fn read(&mut self, name: String, rest: &mut &[Token], depth: usize) {
        let [Mark(open @ ('{' | '[')), inner @ ..] = *rest else {
            if let Some(value) = Expression::parse(rest, 0) {
                self.values.entry(name).or_default().push(value);
            }
            return;
        };
        if depth == MAX_DEPTH || name.len() > MAX_PATH_BYTES {
            return;
        }
        *rest = inner;
        for position in 0_usize.. {
            *rest = rest.strip_prefix(&[Mark('&')]).unwrap_or(rest);
            match (open, *rest) {
                ('[', _) => self.read(format!("{name}.{position}"), rest, depth + 1),
                (_, [Text(key) | Word(key), Mark(':' | '='), value @ ..]) => {
                    *rest = value;
                    self.read(format!("{name}.{key}"), rest, depth + 1);
                }
                _ => {}
            }
            if !skip_item(rest) {
                return;
            }
        }
    }
}

/// Reads past the comma or bracket that ends an item. True if it was a comma.
fn skip_item(rest: &mut &[Token]) -> bool {
    let mut depth = 0_usize;
    // A declaration shows that a bracket was never closed.
    while let Some((&token, after)) = rest.split_first().filter(|it| *it.0 != Word("const")) {
        *rest = after;
        match token {
            Mark(',') if depth == 0 => return true,
            Mark(')' | ']' | '}') if depth == 0 => return false,
            Mark(')' | ']' | '}') => depth -= 1,
            Mark('(' | '[' | '{') => depth += 1,
            _ => {}
        }
    }
    false
}

impl Expression {
    /// Reads past it, unless it is none that could give a path.
    pub fn parse(tokens: &mut &[Token], depth: usize) -> Option<Self> {
        let (mut rest, mut terms) = (*tokens, Vec::new());
        loop {
            terms.push(Self::formatted(&mut rest, depth)?);
            let Some(more) = rest.strip_prefix(&[Mark('+')]) else { break };
            rest = more;
        }
        *tokens = rest;
        if terms.len() == 1 { terms.pop() } else { Some(Self::Sum(terms)) }
    }

    fn formatted(rest: &mut &[Token], depth: usize) -> Option<Self> {
        let (text, mut values) = (Self::term(rest, depth)?, Vec::new());
        match *rest {
            [Mark('%'), Mark('['), list @ ..] => {
                *rest = list;
                while let Some(value) = Self::parse(rest, depth + 1) {
                    values.push(value);
                    *rest = rest.strip_prefix(&[Mark(',')]).unwrap_or(rest);
                }
                *rest = rest.strip_prefix(&[Mark(']')])?;
            }
            // The sign may as well start the next line, as in `%Label.hide()`.
            [Mark('%'), value @ ..] => {
                *rest = value;
                values.extend(Self::term(rest, depth));
            }
            _ => return Some(text),
        }
        Some(Self::Format(text.into(), values))
    }

    fn term(rest: &mut &[Token], depth: usize) -> Option<Self> {
        let enclosed = |rest: &mut &[Token]| {
            let inner = (depth < MAX_DEPTH).then(|| Self::parse(rest, depth + 1))??;
            *rest = rest.strip_prefix(&[Mark(',')]).unwrap_or(rest).strip_prefix(&[Mark(')')])?;
            Some(inner)
        };
        let (&first, after) = rest.split_first()?;
        *rest = after;
        let term = match (first, after) {
            (Word("preload"), [Mark('('), argument @ ..]) => {
                *rest = argument;
                Self::Script(enclosed(rest)?.into(), members(rest))
            }
            (Mark('('), _) => enclosed(rest)?,
            (Text(text), _) if text.len() <= MAX_PATH_BYTES => Self::Literal(text.into()),
            (Word(number), _) if number.parse::<u64>().is_ok() => Self::Literal(number.into()),
            (Word(name), _) => Self::Name([vec![name.into()], members(rest)].concat()),
            _ => return None,
        };
        (!matches!(rest, [Mark('.' | '('), ..])).then_some(term)
    }
}

fn members(rest: &mut &[Token]) -> Vec<String> {
    let mut names = Vec::new();
    while let [Mark('.'), Word(name), after @ ..]
    | [Mark('['), Text(name) | Word(name), Mark(']'), after @ ..] = *rest
    {
        names.push((*name).to_owned());
        *rest = after;
    }
    names
}
