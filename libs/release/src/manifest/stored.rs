//! A manifest as JSON. Guarded bundles have a list of their own, so that a client which knows of no
//! guards sees a whole release without them, and never asks for a file that it cannot get.

use std::borrow::Borrow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{ReleaseBundle, ReleaseManifest};
use crate::Routes;
use crate::grouping::Grouping;

#[derive(Serialize, Deserialize)]
struct Stored<B, R: Borrow<Routes>> {
    format: u32,
    bundles: Vec<B>,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    guarded: Vec<B>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    grouping: Option<Grouping>,
    #[serde(default, skip_serializing_if = "has_none")]
    routes: R,
}

fn has_none(routes: &impl Borrow<Routes>) -> bool {
    routes.borrow().is_empty()
}

impl Serialize for ReleaseManifest {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let (bundles, guarded): (Vec<_>, _) =
            self.bundles.iter().partition(|it| it.guard().is_none());
        let (format, grouping) = (self.format, self.grouping.clone());
        Stored { format, bundles, guarded, grouping, routes: &self.routes }.serialize(output)
    }
}

impl<'de> Deserialize<'de> for ReleaseManifest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Stored { format, mut bundles, guarded, grouping, routes } =
            Stored::<ReleaseBundle, Routes>::deserialize(input)?;
        if !guarded.is_empty() {
            bundles.extend(guarded);
            bundles.sort_by(|a, b| a.name.cmp(&b.name));
        }
        Ok(Self { format, bundles, grouping, routes })
    }
}
