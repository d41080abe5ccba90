//! The manual agrees with the binary, and with itself.

use crate::support::*;

/// Without the options that every command has.
fn own_part(lines: &[&str]) -> String {
    let line_of = |option| lines.iter().position(|line| line.trim().starts_with(option)).unwrap();
    let (before, after) = (&lines[..line_of("--server")], &lines[line_of("-h, --help")..]);
    let after = after.iter().skip_while(|line| !line.is_empty());
    let own = Vec::from_iter(before.iter().chain(after).copied()).join("\n");
    own.trim_end_matches("Options:").trim_end().to_owned()
}

#[test]
fn the_command_reference_is_the_binarys_help() {
    let mut page = String::from(
        "# Command reference\n\nMade from `--help` by `BLESS=1 cargo test --test it manual::`. \
         Every command also takes `--server` and `--json`.\n",
    );
    for (command, help) in Sandbox::new().help_pages() {
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        let text = if command == "bundlefarm" { lines.join("\n") } else { own_part(&lines) };
        page += &format!("\n## {command}\n\n```text\n{text}\n```\n");
    }
    assert_generated("docs/commands.md", &page);
}

/// A key with no comment of its own shares the row of the one before it.
fn table_of(keys: &syn::ItemStruct) -> String {
    let mut rows: Vec<(String, String)> = Vec::new();
    for field in &keys.fields {
        let (mut key, mut meaning) = (field.ident.as_ref().unwrap().to_string(), String::new());
        for attribute in &field.attrs {
            match &attribute.meta {
                syn::Meta::NameValue(syn::MetaNameValue {
                    value: syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }),
                    ..
                }) => meaning += &line.value(),
                syn::Meta::List(serde) => {
                    if let Some((_, rest)) = serde.tokens.to_string().split_once("rename = \"") {
                        key = rest.split('"').next().unwrap().to_owned();
                    }
                }
                _ => {}
            }
        }
        match rows.last_mut().filter(|_| meaning.is_empty()) {
            Some((keys, _)) => *keys += &format!(", `{key}`"),
            None => rows.push((format!("`{key}`"), meaning)),
        }
    }
    let rows = rows.iter().map(|(keys, meaning)| format!("\n| {keys} |{meaning} |"));
    format!("| Key | Meaning |\n| --- | --- |{}", String::from_iter(rows))
}

#[test]
fn the_configuration_reference_is_the_comments_on_its_keys() {
    const PAGE: &str = "docs/configuration.md";
    let read = |file: &str| std::fs::read_to_string(repository().join(file)).unwrap();
    let mut blocks = Vec::from_iter(read(PAGE).trim_end().split("\n\n").map(str::to_owned));
    for module in ["mod", "app", "group", "moves", "builder", "own_engine", "lint", "release"] {
        for item in
            syn::parse_file(&read(&format!("libs/model/src/config/{module}.rs"))).unwrap().items
        {
            let syn::Item::Struct(keys) = item else { continue };
            let mut lists = keys.attrs.iter().filter_map(|it| it.meta.require_list().ok());
            if lists.any(|list| list.tokens.to_string().contains("deny_unknown_fields")) {
                let marker = format!("<!-- keys of {} -->", keys.ident);
                let block = blocks.iter_mut().find(|block| block.starts_with(&marker));
                *block.expect(&marker) = format!("{marker}\n{}", table_of(&keys));
            }
        }
    }
    assert_generated(PAGE, &(blocks.join("\n\n") + "\n"));
}

#[test]
fn every_link_leads_somewhere_and_the_summary_lists_every_page() {
    let (root, read) = (repository(), |file| std::fs::read_to_string(file).unwrap());
    let mut pages =
        Vec::from_iter(files_in(&root.join("docs")).into_keys().map(|it| format!("docs/{it}")));
    pages.retain(|page| page.ends_with(".md"));
    let summary = read(root.join("docs/SUMMARY.md"));
    for page in pages.iter().filter(|page| *page != "docs/SUMMARY.md") {
        let name = page.trim_start_matches("docs/");
        assert!(summary.contains(&format!("({name})")), "docs/SUMMARY.md lacks {name}");
    }
    for page in pages.iter().map(String::as_str).chain(["README.md", "CONTRIBUTING.md"]) {
        let (file, text) = (root.join(page), read(root.join(page)));
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
            assert!(
                !page.starts_with("docs/") || !(path.contains("..") || path.starts_with('/')),
                "{page} links to {target}, which is not in the book; name the file in backticks"
            );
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
