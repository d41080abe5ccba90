//! The manual's examples.

use bundlefarm_model::Config;

#[test]
fn every_example_configuration_parses() {
    let pages = [
        include_str!("../../../../docs/configuration.md"),
        include_str!("../../../../docs/lint.md"),
    ];
    let blocks = pages.iter().flat_map(|page| page.split("```toml").skip(1));
    let examples: Vec<_> = blocks.filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(Config::parse(example).err(), None, "{example}");
    }
}
