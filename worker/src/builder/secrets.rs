//! The values that a builder gets and that nothing may keep.

use std::collections::BTreeMap;

const MASK: &str = "[secret]";
/// Of a value with several lines, shorter ones are too common to give anything away.
const SHORTEST_LINE: usize = 6;

#[derive(Clone, Default)]
pub(super) struct Secrets {
    pub values: BTreeMap<String, String>,
    /// The forms in which a program may print them.
    forms: Vec<String>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.values.keys()).finish()
    }
}

impl Secrets {
    pub fn new(values: BTreeMap<String, String>) -> Self {
        let mut forms = Vec::new();
        for value in values.values().map(|value| value.trim()).filter(|value| !value.is_empty()) {
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            for text in lines.chain([value]) {
                let json = serde_json::Value::from(text).to_string();
                // As it is, in JSON, and as `sh -x` quotes it.
                let quoted = [json[1..json.len() - 1].to_owned(), text.replace('\'', "'\\''")];
                forms.extend(quoted.into_iter().chain([text.to_owned()]));
            }
        }
        forms.sort_unstable();
        forms.dedup();
        Self { values, forms }
    }

    /// All are found before any is replaced, since secrets may overlap.
    pub fn mask(&self, text: &str) -> String {
        let found = self.forms.iter().flat_map(|form| text.match_indices(form.as_str()));
        let mut found: Vec<_> = found.map(|(start, form)| (start, start + form.len())).collect();
        found.sort_unstable();
        let (mut masked, mut done) = (String::new(), 0);
        for (start, end) in found {
            if start >= done {
                masked += &text[done..start];
                masked += MASK;
            }
            done = done.max(end);
        }
        masked + &text[done..]
    }

    /// How much of a text can be masked now, whatever follows it.
    pub fn safe_end(&self, mut text: &[u8]) -> usize {
        let starts =
            self.forms.iter().flat_map(|form| (1..form.len()).map(|end| &form.as_bytes()[..end]));
        while let Some(rest) = starts.clone().find_map(|start| text.strip_suffix(start)) {
            text = rest;
        }
        text.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(values: &[&str]) -> Secrets {
        Secrets::new(values.iter().map(|&value| (value.to_owned(), value.to_owned())).collect())
    }

    #[test]
    fn a_secret_is_masked_in_the_forms_that_programs_print() {
        let secrets = secrets(&["it's \"x\"", "first line\r\nsecond line\n", "abcd", "cdef", ""]);
        for printed in ["it's \"x\"", "it's \\\"x\\\"", "it'\\''s \"x\"", "second line", "abcdef"] {
            assert_eq!(secrets.mask(&format!("<{printed}>")), "<[secret]>", "{printed}");
        }
    }

    #[test]
    fn no_half_of_a_secret_is_left_at_a_cut() {
        let secrets = secrets(&["ABCDEF", "a\nb", "xyxy"]);
        for (text, safe) in [
            ("start ABC", "start "),
            ("one a\n", "one "),
            ("a xyxy", "a "),
            ("ABCDEF\n", "ABCDEF\n"),
        ] {
            assert_eq!(&text[..secrets.safe_end(text.as_bytes())], safe);
        }
    }
}
