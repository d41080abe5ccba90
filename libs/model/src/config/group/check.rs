//! Settings of groups that contradict each other, or that would have no effect.

use std::collections::BTreeMap;

use crate::{Config, ConfigFault, Delivery, Group, is_default};

impl Config {
    pub(crate) fn check_offers(&self) -> Result<(), ConfigFault> {
        let mut fallbacks = BTreeMap::new();
        for variant in self.groups.iter().filter(|it| it.fallback).flat_map(|it| &it.variant) {
            fallbacks.entry(variant.axis()).or_insert(variant);
        }
        for (position, group) in self.groups.iter().enumerate() {
            let fallback = group.variant.as_ref().map(|own| (own, fallbacks.get(own.axis())));
            let (key, problem) = match fallback {
                None if group.fallback => ("fallback", "`fallback` needs a `variant`".to_owned()),
                Some((own, None)) => (
                    "variant",
                    format!("one variant on the axis {} needs `fallback = true`", own.axis()),
                ),
                Some((own, Some(first))) if group.fallback && own != *first => {
                    ("fallback", format!("{first} and {own} are both the fallback"))
                }
                _ if group.guard.is_some() && !group.is_always_on_demand() => (
                    "guard",
                    "not every player may have it, so it needs `delivery = \"on-demand\"`"
                        .to_owned(),
                ),
                _ => continue,
            };
            let problem = format!("group {:?}: {problem}", group.name);
            return Err(ConfigFault::at(&[&"group", &position, &key], problem));
        }
        Ok(())
    }

    /// Only for text: the stored rules of earlier builds hold such settings, and must still plan.
    pub(crate) fn check_ignored_settings(&self) -> Result<(), ConfigFault> {
        let default = self.builders.iter().find(|(_, it)| it.default).map(|(name, _)| name);
        let whole = self.whole_project_builder().is_some();
        for (position, group) in self.groups.iter().enumerate() {
            let builder = group.builder.as_ref().or(default).filter(|_| group.format.is_none());
            let Some(builder) = builder else { continue };
            let problem = |key: &str| {
                format!("builder {builder:?} makes group {:?}, and ignores `{key}`", group.name)
            };
            if let Some(key) = group.ignored_by_builder(whole) {
                return Err(ConfigFault::at(&[&"group", &position, &key], problem(key)));
            }
            let mut overrides = group.platform.iter();
            if let Some((platform, _)) =
                overrides.find(|(_, own)| own.compression.is_some() && own.format.is_none())
            {
                let key = "compression";
                let keys: [&dyn std::fmt::Display; 5] =
                    [&"group", &position, &"platform", platform, &key];
                return Err(ConfigFault::at(&keys, problem(key)));
            }
        }
        Ok(())
    }
}

impl Group {
    fn is_always_on_demand(&self) -> bool {
        let on_platforms = self.platform.values().filter_map(|own| own.delivery);
        on_platforms.chain([self.delivery]).all(|delivery| delivery == Delivery::OnDemand)
    }

    /// A builder of the `whole` project also makes its own plan.
    fn ignored_by_builder(&self, whole: bool) -> Option<&'static str> {
        // On a platform that gives the group a format, no builder makes it.
        let has_format = self.platform.values().any(|own| own.format.is_some());
        let of_plan = [
            ("guard", self.guard.is_some()),
            ("variant", self.variant.is_some()),
            ("labels", !self.labels.is_empty()),
            ("address_root", self.address_root.is_some()),
            ("pack", !is_default(&self.pack)),
            ("delivery", !is_default(&self.delivery)),
            ("chunk", !is_default(&self.chunk)),
            ("parent", self.parent.is_some()),
            ("max_size", self.max_size.is_some()),
            ("platform", !self.platform.is_empty()),
        ];
        let of_plan = of_plan.into_iter().find(|&(_, is_set)| whole && is_set).map(|(key, _)| key);
        of_plan.or((self.compression.is_some() && !has_format).then_some("compression"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(name: &str, more: &str) -> String {
        format!("[[group]]\nname = '{name}'\ninclude = ['x']\n{}\n", more.replace(';', "\n"))
    }

    #[test]
    fn optional_content_and_ignored_settings_are_reported_with_their_line() {
        let a = |more| group("a", more);
        let english = group("en", "variant = 'language=en';fallback = true");
        for (text, expected) in [
            (a("fallback = true"), "line 4: group \"a\": `fallback` needs"),
            (a("variant = 'fr'"), "line 4: variant \"fr\" is not AXIS=VALUE"),
            (a("variant = 'language=fr'"), "line 4: group \"a\": one variant on the axis"),
            (english + &a("variant = 'language=fr';fallback = true"), "line 10: group \"a\": lang"),
            (a("guard = 'dlc'"), "line 4: group \"a\": not every player"),
            (a("guard = '../dlc'"), "line 4: guard \"../dlc\" may hold only"),
            (a("guard = 'DLC'"), "line 4: guard \"DLC\" must be in lower case"),
            (a("builder = 'b';compression = 'none';[builder.b]"), "line 5: builder \"b\" makes"),
            (a("compression = 'none';[builder.b];default = true"), "line 4: builder \"b\" makes"),
            (a("builder = 'b';platform.ios.compression = 'none';[builder.b]"), "line 5: builder"),
            (a("builder = 'b';chunk = 3;[builder.b];outputs = 'o'"), "line 5: builder \"b\" makes"),
            (group("caf\u{e9}", "") + &group("cafe\u{301}", ""), "line 6: two groups are named"),
        ] {
            let error = Config::parse(&text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text}\ngave: {error}");
        }
        let own_format = a("format = 'zip';compression = 'none';[builder.b];default = true");
        assert!(Config::parse(&own_format).is_ok());
    }
}
