//! What GDScript and shader code need in order to compile.

use bundlefarm_model::{AssetPath, GlobalClass, Reference};
use serde::{Deserialize, Serialize};

use super::constants::Expression;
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
pub(super) enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Mark(char),
}

use Token::{Mark, Text, Word};

/// Adds the script's references, and its words, which may name global classes or autoloads.
pub(super) fn read_script(path: &AssetPath, source: &str, parsed: &mut Parsed) -> Heading {
    let tokens = tokens(source, "#");
    let (mut heading, mut in_heading) = (Heading::default(), true);
    let constants = parsed.constants.get_or_insert_default();
    for at in 0..tokens.len() {
        let previous = at.checked_sub(1).map(|at| tokens[at]);
        let is_member = matches!(previous, Some(Mark('.' | '$')));
        match tokens[at..] {
            [Word("preload"), Mark('('), ref rest @ ..] => {
                match Expression::parse(&mut &*rest, 0) {
                    Some(Expression::Literal(text)) => {
                        parsed.references.extend(links::hard(path, [&*text]));
                    }
                    other => constants.preloads.extend(other),
                }
            }
            [Word("load"), Mark('('), Text(text), Mark(')'), ..] if !is_member => {
                let found = match links::is_absolute(text) {
                    true => links::mention(path, text)
                        .map(|it| Reference { may_be_outside: false, ..it }),
                    // Unlike `preload`, it starts from the top of the project.
                    false => links::mention(path, &format!("res://{text}")),
                };
                parsed.references.extend(found);
            }
            [Word("extends"), Text(text), ..] => {
                let parent = links::hard(path, [text]);
                constants
                    .bases
                    .push(Expression::Script(Expression::Literal(text.into()).into(), Vec::new()));
                parsed.references.extend(parent.clone());
                if in_heading {
                    heading.parent = parent;
                }
            }
            [Word("extends"), Word(base), ..] => {
                constants.bases.push(Expression::Name(vec![base.into()]));
                if in_heading {
                    heading.class.base = base.into();
                }
            }
            [Word("class_name"), Word(name), ..] if in_heading => heading.class.name = name.into(),
            [Mark('@'), Word("tool"), ..] => heading.class.is_tool = true,
            [Mark('@'), Word("abstract"), Word("class_name" | "extends") | Mark('@'), ..] => {
                heading.class.is_abstract |= in_heading;
            }
            [Word("const"), Word(name), ref rest @ ..] => {
                // At most `: Dictionary[String, String]` stands before the sign.
                if let Some(sign) = rest.iter().take(8).position(|&token| token == Mark('=')) {
                    constants.define(name, &rest[sign + 1..]);
                }
            }
            [Word("class"), Word(name), ..] => {
                in_heading = false;
                constants.inner_classes.insert(name.into());
            }
            [Word("func" | "var"), ..] => in_heading = false,
            [Word(word), ..] if !is_member => _ = parsed.words.insert(word.to_owned()),
            [Text(text), ..] => parsed.references.extend(links::mention(path, text)),
            _ => {}
        }
    }
    heading
}

/// C# has no `preload`, so it can only mention a resource.
pub(super) fn read_c_sharp(path: &AssetPath, source: &str, parsed: &mut Parsed) {
    parsed.references.extend(tokens(source, "//").into_iter().filter_map(|token| match token {
        Text(text) => links::mention(path, text),
        _ => None,
    }));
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
