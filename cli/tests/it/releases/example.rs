use super::commands::line;
use crate::support::{Running, Sandbox, repository};

#[test]
#[ignore = "needs mono and mcs"]
fn the_wardrobe_example_prints_what_its_readme_shows() {
    let (sandbox, example) = (Sandbox::with_database(), repository().join("examples/wardrobe"));
    sandbox.run(&["keygen", "key"]).exits(0);
    let built = sandbox.json(&["build", example.to_str().unwrap()]);
    let id = built["id"].as_str().unwrap();
    sandbox.json(&line(&format!("publish {id} --channel live --to site --key key")));

    let mut mcs = sandbox.command_of("mcs", &["-warnaserror", "-out:dress.exe"]);
    mcs.arg(example.join("Dress.cs")).arg(repository().join("integrations/csharp/*.cs"));
    Running::start(&mut mcs).finish().exits(0);
    let mut mono = sandbox.command_of("mono", &["dress.exe", "site", "key.pub", "player"]);
    // Cargo leaves the client's shared library beside the test's own binary.
    mono.env("LD_LIBRARY_PATH", std::env::current_exe().unwrap().parent().unwrap());
    let printed = Running::start(&mut mono).finish().exits(0).stdout;

    let readme = std::fs::read_to_string(example.join("README.md")).unwrap();
    let shown = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    // The cloth and the body do not depend on each other, so either may arrive first.
    let cloth = "  load shared/Assets/Materials/Cloth.mat\n";
    assert_eq!(printed.replacen(cloth, "", 1), shown.replacen(cloth, "", 1));
    assert!(printed.find(cloth).unwrap() < printed.find("Cloak.prefab").unwrap());
    let installed = super::studio::files_in(&sandbox.path("player"));
    let has = |part: &str| installed.keys().any(|file| file.contains(part));
    assert!(has("boots") && !has("helmet"), "{:?}", installed.keys());
}
