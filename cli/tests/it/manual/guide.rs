//! Follows a page of the manual as a reader would, in one shell.
//!
//! | block | is |
//! |---|---|
//! | `sh` | run, and must succeed |
//! | `text` | looked for in the output of the `sh` block before it |
//! | `bash` | a command that cannot run in a test; the test gives a stand-in for it |
//! | any other | left alone |

use std::path::Path;

use crate::support::*;

const NEXT_BLOCK: &str = "-- next block --";

/// `page` is relative to the repository. Each block comes with its language.
pub fn blocks_of(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap());
    blocks.map(|(language, body)| (language.to_owned(), body.to_owned())).collect()
}

/// A page writes `…` for what it leaves out.
#[track_caller]
pub fn assert_shown(shown: &str, said: &str) {
    for piece in shown.split(['\n', '…']) {
        assert!(said.contains(piece), "{piece:?} is not in:\n{said}");
    }
}

/// `stand_ins` has a script for each of the page's `bash` blocks, in their order.
#[track_caller]
pub fn follow(sandbox: &Sandbox, page: &str, stand_ins: &[&str]) {
    let mut script =
        String::from("exec 2>&1\ntrap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT\n");
    let (mut stand_ins, mut shown) = (stand_ins.iter(), Vec::<String>::new());
    for (language, body) in blocks_of(&format!("docs/{page}")) {
        match language.as_str() {
            "sh" => {
                script += &format!("echo '{NEXT_BLOCK}'\n{body}");
                shown.push(String::new());
            }
            "text" => shown.last_mut().expect("a command before any output").push_str(&body),
            "bash" => script += &format!("{}\n", stand_ins.next().expect("another stand-in")),
            _ => {}
        }
    }
    assert!(stand_ins.next().is_none(), "{page} has fewer `bash` blocks than stand-ins");
    let script = script.replace("127.0.0.1:7450", &format!("127.0.0.1:{}", free_port()));

    let binaries = Path::new(env!("CARGO_BIN_EXE_bundlefarm")).parent().unwrap();
    // If the page hangs, `timeout` also ends the jobs that it has started.
    let mut shell = sandbox.command_of("timeout", &["110", "bash", "-ec", &script]);
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    let output = Running::start(&mut shell).finish().exits(0).stdout;
    let said = Vec::from_iter(output.split(NEXT_BLOCK).skip(1));
    assert_eq!(said.len(), shown.len(), "{output}");
    for (shown, said) in shown.iter().zip(said) {
        assert_shown(shown, said);
    }
}
