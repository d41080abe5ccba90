//! Catches a mistyped platform, whose tables would otherwise be skipped without a word.

use crate::{Config, Hint, Platform};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the platform is {asked}, but the configuration has tables for {named}, which would be \
     skipped"
)]
pub struct MistypedPlatform {
    asked: Platform,
    named: Platform,
}

impl Hint for MistypedPlatform {
    fn hint(&self) -> Option<String> {
        let hint = "mend the spelling or, if they are two platforms, give each a [platform.NAME] \
                    table, which may be empty";
        Some(hint.into())
    }
}

impl Config {
    /// The error may be on either side. Two names that stand side by side are both meant.
    pub fn check_platform(&self, asked: &Platform) -> Result<(), MistypedPlatform> {
        let of_groups = self.groups.iter().map(|group| Vec::from_iter(group.platform.keys()));
        let of_cooks = self.cooks.iter().map(|rule| Vec::from_iter(rule.platform.keys()));
        let sets: Vec<_> =
            of_groups.chain(of_cooks).chain([Vec::from_iter(self.platform.keys())]).collect();
        let holds = |set: &[&Platform], name: &Platform| {
            set.iter().any(|one| one.as_str().eq_ignore_ascii_case(name.as_str()))
        };
        let is_meant = |named| sets.iter().any(|set| holds(set, asked) && holds(set, named));
        let is_near = |named: &Platform| is_slip(asked.as_str(), named.as_str());
        match sets.iter().flatten().find(|named| is_near(named) && !is_meant(named)) {
            Some(&named) => Err(MistypedPlatform { asked: asked.clone(), named: named.clone() }),
            None => Ok(()),
        }
    }
}

/// One slip of a finger, or two in a long name. Another number, as in PS4 and PS5, is none.
pub fn is_slip(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(str::to_ascii_lowercase);
    let parts = |name: &str| {
        let (mut digits, letters): (Vec<_>, Vec<_>) = name.bytes().partition(u8::is_ascii_digit);
        digits.sort_unstable();
        (digits, letters)
    };
    let ((digits, letters), (other_digits, other_letters)) = (parts(&a), parts(&b));
    let is_other_number = letters == other_letters && digits != other_digits;
    let slips = if a.len().min(b.len()) >= 7 { 2 } else { 1 };
    !is_other_number && (1..=slips).contains(&strsim::damerau_levenshtein(&a, &b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(config: &str, platform: &str) -> bool {
        Config::parse(config).unwrap().check_platform(&platform.parse().unwrap()).is_err()
    }

    #[test]
    fn a_slip_is_refused_and_another_platform_is_not() {
        let slips =
            "android:andriod Android:ANDROD android:adnriod android:andr0id ios:iso win64:win46";
        let others = "android:Android android:default ios:tvos ios:osx ps4:ps5 win32:win64 \
                      switch:switch2 web:webgl windows:windowsserver android_astc:android_etc2";
        for (pairs, expected) in [(slips, true), (others, false)] {
            for (a, b) in pairs.split(' ').filter_map(|pair| pair.split_once(':')) {
                assert_eq!(is_refused(&format!("[platform.{a}]"), b), expected, "{a} {b}");
                assert_eq!(is_refused(&format!("[platform.{b}]"), a), expected, "{b} {a}");
            }
        }
    }

    #[test]
    fn a_slip_in_one_group_is_refused_until_both_names_are_declared() {
        let group = "[[group]]\nname = 'a'\ninclude = ['a']\n[group.platform.wiiu]\n";
        assert!(is_refused(&format!("[platform.wii]\n{group}"), "wii"));
        assert!(!is_refused(&format!("[platform.wii]\n[platform.WiiU]\n{group}"), "wii"));
    }
}
