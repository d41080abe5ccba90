//! Which players a bundle is for.

use serde::{Deserialize, Serialize};

use crate::{check_word, checked_string, is_default};

checked_string!(
    /// A folder of a site that a CDN serves only to some players.
    Guard, "guard", |text| check_word(text).or_else(|| {
        // Where a site ignores letter case, two spellings would open each other's folder.
        let is_ambiguous = text.ends_with('.') || text.contains(|it: char| it.is_ascii_uppercase());
        is_ambiguous.then_some("must be in lower case, and not end in a dot")
    })
);

checked_string!(
    /// One value on an axis, such as `language=fr`.
    Variant, "variant", |text| match text.split_once('=') {
        Some((axis, value)) => check_word(axis).or(check_word(value)),
        None => Some("is not AXIS=VALUE, such as language=fr"),
    }
);

impl Variant {
    pub fn axis(&self) -> &str {
        self.as_str().split('=').next().unwrap_or_default()
    }

    /// Whether a player has one or the other.
    pub fn is_rival_of(&self, other: &Self) -> bool {
        self != other && self.axis() == other.axis()
    }
}

/// By default, a bundle is for every player. It reaches no key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    #[serde(skip_serializing_if = "is_default")]
    pub guard: Option<Guard>,
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<Variant>,
    /// Its variant stands in for what the chosen one lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: bool,
}
