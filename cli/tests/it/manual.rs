//! The manual agrees with the binary, and with itself.

use crate::support::*;

fn help_of(sandbox: &Sandbox, path: &[&str], page: &mut String) {
    let help = sandbox.run(&[path, &["--help"]].concat()).exits(0).stdout;
    let lines: Vec<_> = help.lines().map(str::trim_end).collect();
    let title = [&["bundlefarm"], path].concat().join(" ");
    *page += &format!("\n## {title}\n\n```text\n{}\n```\n", lines.join("\n"));
    let listed = lines.iter().skip_while(|line| **line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    for name in listed.filter_map(|line| line.split_whitespace().next()) {
        if name != "help" {
            help_of(sandbox, &[path, &[name]].concat(), page);
        }
    }
}

#[test]
fn the_command_reference_is_the_binarys_help() {
    let mut page = String::from(
        "# Command reference\n\nMade from `--help` by `BLESS=1 cargo test --test it manual::`.\n",
    );
    help_of(&Sandbox::new(), &[], &mut page);
    let file = repository().join("docs/commands.md");
    if std::env::var_os("BLESS").is_some() {
        write(&file, &page);
    }
    assert!(std::fs::read_to_string(file).unwrap() == page, "run this test with BLESS=1");
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let (root, read) = (repository(), |file| std::fs::read_to_string(file).unwrap());
    let mut pages =
        Vec::from_iter(files_in(&root.join("docs")).into_keys().map(|it| format!("docs/{it}")));
    pages.retain(|page| page.ends_with(".md"));
    let readme = read(root.join("README.md"));
    for page in &pages {
        assert!(readme.contains(&format!("({page})")), "the README lacks {page}");
    }
    for page in pages.iter().map(String::as_str).chain(["README.md", "CONTRIBUTING.md"]) {
        let (file, text) = (root.join(page), read(root.join(page)));
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
            let linked = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            assert!(linked.exists(), "{page} links to {target}");
            let slug = |heading: &str| {
                let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
            };
            let has_anchor =
                || read(linked).lines().any(|it| it.starts_with('#') && slug(it) == anchor);
            assert!(anchor.is_empty() || has_anchor(), "{page} links to {target}");
        }
    }
}
