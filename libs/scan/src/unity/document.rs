//! Small settings files and single values, read with a real YAML parser. Scalars stay text, since
//! a guid or an address can look like a number.

use std::borrow::Cow;

use bundlefarm_model::Guid;
use yaml_rust2::parser::{Event, Parser};

use super::links::leading_guid;

const MAX_DEPTH: usize = 32;

pub(super) enum Node {
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

static ABSENT: Node = Node::Text(String::new());

impl Node {
    /// The fields of the first object in a Unity YAML file.
    pub fn first_object(file: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(file);
        // Unity's header lines are not standard. Blanking them keeps the line numbers.
        let is_header = |line: &str| line.starts_with('%') || line.starts_with("--- ");
        let mut lines = text.lines().peekable();
        let mut body = String::with_capacity(text.len());
        while lines.next_if(|line| is_header(line)).is_some() {
            body.push('\n');
        }
        body.extend(
            lines.take_while(|line| !line.starts_with("--- ")).flat_map(|line| [line, "\n"]),
        );
        match Self::parse(&body)? {
            Self::Map(mut classes) if !classes.is_empty() => Ok(classes.swap_remove(0).1),
            _ => Err("it holds no object".into()),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        Ok(Self::next(&mut Parser::new_from_str(text), 0)?.unwrap_or(Self::Text(String::new())))
    }

    /// `None` at the end of the enclosing list, map or stream.
    fn next(parser: &mut Parser<std::str::Chars>, depth: usize) -> Result<Option<Self>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep"));
        }
        let (event, _) = parser.next_token().map_err(|error| error.to_string())?;
        let mut child = || Self::next(parser, depth + 1);
        Ok(match event {
            Event::StreamStart | Event::DocumentStart => child()?,
            Event::Scalar(text, ..) => Some(Self::Text(text)),
            Event::SequenceStart(..) => {
                let items = std::iter::from_fn(|| child().transpose());
                Some(Self::List(items.collect::<Result<_, _>>()?))
            }
            Event::MappingStart(..) => {
                let mut fields = Vec::new();
                while let Some(key) = child()? {
                    fields.extend(child()?.map(|value| (key, value)));
                }
                Some(Self::Map(fields))
            }
            Event::Alias(_) => Some(Self::Text(String::new())),
            _ => None,
        })
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn guid(&self) -> Option<Guid> {
        leading_guid(self.text().as_bytes())
    }

    pub fn items(&self) -> std::slice::Iter<'_, Node> {
        if let Self::List(items) = self { items.iter() } else { [].iter() }
    }
}

/// A field that is not there reads as empty, as older files leave some out.
impl std::ops::Index<&str> for Node {
    type Output = Node;

    fn index(&self, name: &str) -> &Node {
        let Self::Map(fields) = self else { return &ABSENT };
        fields.iter().find(|(key, _)| key.text() == name).map_or(&ABSENT, |(_, value)| value)
    }
}

/// YAML also ends a line at a lone CR, which the searches for fields and lines do not.
pub(super) fn with_line_feeds(text: &[u8]) -> Cow<'_, [u8]> {
    let mut lines = Cow::Borrowed(text);
    for at in memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n')) {
        lines.to_mut()[at] = b'\n';
    }
    lines
}

/// Given the text after the colon of an object's field, returns the part that is its value: the
/// rest of the line, and the deeper lines that Unity wraps a long value onto.
pub(super) fn field_text(after_colon: &[u8]) -> &[u8] {
    let mut line_ends = memchr::memchr_iter(b'\n', after_colon);
    let end = line_ends.find(|&at| !after_colon[at..].starts_with(b"\n   "));
    &after_colon[..end.unwrap_or(after_colon.len())]
}

/// That value with its quotes, escapes and wrapping undone; `None` if it is empty.
pub(super) fn field_value(after_colon: &[u8]) -> Option<String> {
    let raw = String::from_utf8_lossy(field_text(after_colon).trim_ascii());
    let value = if raw.starts_with(['"', '\'']) || raw.contains('\n') {
        Node::parse(&raw).ok()?.text().to_owned()
    } else {
        raw.into_owned()
    };
    (!value.is_empty()).then_some(value)
}
