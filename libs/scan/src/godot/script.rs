//! What GDScript and shader code need in order to compile.

use std::collections::HashMap;

use bundlefarm_model::{AssetPath, GlobalClass, MAX_PATH_BYTES, Reference};
use serde::{Deserialize, Serialize};

use super::links;
use super::parse::Parsed;

/// What a script says of itself.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Heading {
    /// Its name is empty without `class_name`, and its base without `extends Name`.
    pub class: GlobalClass,
    /// From `extends "path"`.
    pub parent: Option<Reference>,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Mark(char),
}

use Token::{Mark, Text, Word};

/// Adds the script's references, and its words, which may name global classes or autoloads.
pub(super) fn read_script(path: &AssetPath, source: &str, parsed: &mut Parsed) -> Heading {
    let tokens = tokens(source, "#");
    let (mut heading, mut constants) = (Heading::default(), HashMap::new());
    let mut in_heading = true;
    for at in 0..tokens.len() {
        let previous = at.checked_sub(1).map(|at| tokens[at]);
        let is_member = matches!(previous, Some(Mark('.' | '$')));
        match tokens[at..] {
            [Word("preload"), Mark('('), ref rest @ ..] => {
                let target = evaluate(rest, &constants);
                parsed.references.extend(links::hard(path, target.as_deref()));
            }
            [Word("load"), Mark('('), Text(text), Mark(')'), ..] if !is_member => {
                let found = links::mention(path, text);
                parsed
                    .references
                    .extend(found.map(|one| Reference { may_be_outside: false, ..one }));
            }
            [Word("extends"), Text(text), ..] => {
                let parent = links::hard(path, [text]);
                parsed.references.extend(parent.clone());
                if in_heading {
                    heading.parent = parent;
                }
            }
            [Word("extends"), Word(base), ..] if in_heading => heading.class.base = base.into(),
            [Word("class_name"), Word(name), ..] if in_heading => heading.class.name = name.into(),
            [Mark('@'), Word("tool"), ..] => heading.class.is_tool = true,
            [Mark('@'), Word("abstract"), Word("class_name" | "extends") | Mark('@'), ..] => {
                heading.class.is_abstract |= in_heading;
            }
            [Word("const"), Word(name), ref rest @ ..] => {
                // At most `: String` stands before the sign.
                let sign = rest.iter().take(3).position(|&token| token == Mark('='));
                let value = sign.and_then(|sign| evaluate(&rest[sign + 1..], &constants));
                constants.extend(value.map(|value| (name, value)));
            }
            [Word("class" | "func" | "var"), ..] => in_heading = false,
            [Word(word), ..] if !is_member => _ = parsed.words.insert(word.to_owned()),
            [Text(text), ..] => parsed.references.extend(links::mention(path, text)),
            _ => {}
        }
    }
    heading
}

/// A sum of strings and earlier constants.
fn evaluate(mut tokens: &[Token], constants: &HashMap<&str, String>) -> Option<String> {
    let mut value = String::new();
    while value.len() <= MAX_PATH_BYTES {
        value += match tokens.first()? {
            Text(text) => text,
            Word(name) => constants.get(name)?.as_str(),
            Mark(_) => return None,
        };
        match tokens.get(1) {
            Some(Mark('+')) => tokens = &tokens[2..],
            Some(Mark('%' | '.')) => return None,
            _ => return Some(value),
        }
    }
    None
}

pub(super) fn read_shader(path: &AssetPath, source: &str, parsed: &mut Parsed) {
    for three in tokens(source, "//").windows(3) {
        if let [Mark('#'), Word("include"), Text(target)] = *three {
            parsed.references.extend(links::hard(path, [target]));
        }
    }
}

/// `comment` starts a line comment; `//` brings `/* */` with it. Escapes in strings stay as typed.
fn tokens<'a>(source: &'a str, comment: &str) -> Vec<Token<'a>> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut tokens, mut rest) = (Vec::new(), source);
    while let Some(first) = rest.chars().next() {
        if rest.starts_with(comment) {
            rest = rest.split_once(['\n', '\r']).map_or("", |(_, after)| after);
        } else if comment == "//" && rest.starts_with("/*") {
            rest = rest[2..].split_once("*/").map_or("", |(_, after)| after);
        } else if matches!(first, '"' | '\'') {
            let is_triple = rest.starts_with("\"\"\"") || rest.starts_with("'''");
            let (quote, body) = rest.split_at(if is_triple { 3 } else { 1 });
            let end = string_end(body, quote);
            tokens.push(Text(&body[..end]));
            rest = body.get(end + quote.len()..).unwrap_or_default();
        } else if is_word(first) {
            let (word, tail) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
            if !(word == "r" && tail.starts_with(['"', '\''])) {
                tokens.push(Word(word));
            }
            rest = tail;
        } else {
            if !first.is_whitespace() && first != '\\' {
                tokens.push(Mark(first));
            }
            rest = &rest[first.len_utf8()..];
        }
    }
    tokens
}

fn string_end(body: &str, quote: &str) -> usize {
    let (bytes, mut at) = (body.as_bytes(), 0);
    while at < bytes.len() && !bytes[at..].starts_with(quote.as_bytes()) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at.min(bytes.len())
}
