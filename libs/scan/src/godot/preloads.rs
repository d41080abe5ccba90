//! Works out the paths that a script gives `preload` through constants.

use bundlefarm_model::{EdgeKind, MAX_PATH_BYTES, Reference};

use super::constants::Expression;
use super::links;
use super::names::Names;
use super::parse::File;

/// Ends constants that are defined by each other, and keeps the stack small.
const MAX_STEPS: usize = 256;
const MAX_VALUES: usize = 16;

pub(super) fn references<'a>(file: File<'a>, names: &Names<'a>) -> Vec<Reference> {
    let preloads = file.parsed().constants.iter().flat_map(|constants| &constants.preloads);
    let targets = preloads.flat_map(|argument| {
        let paths = Folder { names, steps: 0 }.values(file, argument, &[]);
        // Of several readings, only one is the engine's.
        let may_be_outside = paths.len() > 1;
        let targets = paths.into_iter().filter_map(|path| links::hard(file.path, [&*path]));
        targets.map(move |target| Reference { may_be_outside, ..target })
    });
    targets.collect()
}

/// Folds constants, as the compiler does.
struct Folder<'n, 'a> {
    names: &'n Names<'a>,
    steps: usize,
}

impl<'a> Folder<'_, 'a> {
    fn may_go_on(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MAX_STEPS
    }

    /// The strings that `expression` may stand for when `members` follow it.
    fn values(
        &mut self,
        file: File<'a>,
        expression: &Expression,
        members: &[String],
    ) -> Vec<String> {
        let mut values = match expression {
            _ if !self.may_go_on() => Vec::new(),
            Expression::Name(name) => {
                let name = [name, members].concat();
                let own = self.member(file, &name);
                match name.split_first().filter(|_| own.is_empty()) {
                    Some((class, rest)) => self.of_script(self.names.global(class), rest),
                    None => own,
                }
            }
            Expression::Script(path, own) => {
                let (paths, name) = (self.values(file, path, &[]), [own, members].concat());
                let targets = paths.iter().map(|path| links::hard(file.path, [&**path]));
                targets.flat_map(|target| self.of_script(target.as_ref(), &name)).collect()
            }
            _ if !members.is_empty() => Vec::new(),
            Expression::Literal(text) => vec![text.clone()],
            Expression::Sum(terms) => {
                self.fold(file, vec![String::new()], terms, |sum, term| format!("{sum}{term}"))
            }
            Expression::Format(text, values) => {
                let texts = self.values(file, text, &[]);
                match texts.iter().any(|text| text.contains('%')) {
                    true => self.fold(file, texts, values, fill),
                    false => texts,
                }
            }
        };
        values.sort_unstable();
        values.dedup();
        values
    }

    fn fold(
        &mut self,
        file: File<'a>,
        start: Vec<String>,
        operands: &[Expression],
        join: fn(&str, &str) -> String,
    ) -> Vec<String> {
        operands.iter().fold(start, |texts, operand| {
            let values = self.values(file, operand, &[]);
            let joined = texts.iter().flat_map(|text| values.iter().map(|value| join(text, value)));
            joined.take(MAX_VALUES).filter(|text| text.len() <= MAX_PATH_BYTES).collect()
        })
    }

    /// An autoload may be a scene, whose script has the constants.
    fn of_script(&mut self, target: Option<&Reference>, name: &[String]) -> Vec<String> {
        let names = self.names;
        let Some(file) = target.and_then(|target| names.file(target)) else { return Vec::new() };
        let own = self.member(file, name);
        if !own.is_empty() || file.parsed().heading.is_some() {
            return own;
        }
        let needs = file.parsed().references.iter().filter(|it| it.kind == EdgeKind::Hard);
        let scripts =
            needs.filter_map(|it| names.file(it)).filter(|it| it.parsed().heading.is_some());
        scripts.flat_map(|script| self.member(script, name)).collect()
    }

    /// A constant of the script's own, else an inherited one.
    fn member(&mut self, file: File<'a>, name: &[String]) -> Vec<String> {
        let constants = file.parsed().constants.as_deref().filter(|_| self.may_go_on());
        let Some(constants) = constants else { return Vec::new() };
        let inner = name.iter().take_while(|part| constants.inner_classes.contains(*part)).count();
        let name = &name[inner..];
        for length in (1..=name.len().min(MAX_VALUES)).rev() {
            if let Some(values) = constants.values.get(&name[..length].join(".")) {
                return values
                    .iter()
                    .flat_map(|it| self.values(file, it, &name[length..]))
                    .collect();
            }
        }
        let inherited = constants.bases.iter().flat_map(|base| match base {
            Expression::Name(class) => {
                self.of_script(class.first().and_then(|it| self.names.global(it)), name)
            }
            other => self.values(file, other, name),
        });
        inherited.collect()
    }
}

/// Puts a value in place of the first `%s`, `%d` or `%02d`.
fn fill(text: &str, value: &str) -> String {
    let Some((before, rest)) = text.split_once('%') else { return text.to_owned() };
    let (width, after) = rest.split_once(['s', 'd']).unwrap_or((rest, ""));
    let width = width.parse::<u8>().map_or(0, usize::from);
    format!("{before}{value:0>width$}{after}")
}
