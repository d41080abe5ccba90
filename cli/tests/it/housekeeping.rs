//! `migrate`, `doctor` and `completions`.

use crate::support::*;

#[test]
fn migrate_is_safe_to_repeat_and_refuses_a_newer_database() {
    let sandbox = Sandbox::with_database();
    let together = [(); 2].map(|()| sandbox.start(&["migrate", "--json"]));
    let [first, second] = together.map(|migration| migration.finish().exits(0).json());
    assert_eq!(first, second);
    assert_eq!(sandbox.database().count("builds"), 0);
    sandbox.database().rows("INSERT INTO _sqlx_migrations VALUES (9999, '', now(), true, '', 0)");
    sandbox.run(&["migrate"]).fails(2, &["newer Bundlefarm"]);
}

#[test]
fn bash_completes_a_command_and_each_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.run(&["completions", "bash"]).exits(0).stdout);
    let script = "source ./completions; COMP_WORDS=(bundlefarm migr); COMP_CWORD=1; \
                  _bundlefarm bundlefarm migr bundlefarm; echo $COMPREPLY";
    let completed = Running::start(&mut sandbox.command_of("bash", &["-c", script])).finish();
    assert_eq!(completed.exits(0).stdout, "migrate\n");

    sandbox.run(&["completions", "--man", "man"]).exits(0);
    let pages = files_in(&sandbox.path("man"));
    assert!(String::from_utf8_lossy(&pages["bundlefarm-token-create.1"]).contains("expires"));
    assert!(pages.contains_key("bundlefarm.1") && !pages.contains_key("bundlefarm-local-farm.1"));
}
