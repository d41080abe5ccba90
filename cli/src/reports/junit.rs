//! A build as a JUnit test suite.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;

use bundlefarm_model::{BuildState, BundleState};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::reports::build::BuildReport;
use crate::reports::lints::LintReport;

type Case<'a> = (Cow<'a, str>, Outcome);

enum Outcome {
    /// With what there is to say all the same.
    Passed(String),
    Skipped(String),
    /// The kind of failure, and lines of which the first sums it up.
    Failed(&'static str, String),
}

pub fn render(
    report: &BuildReport,
    allow_unstable: bool,
    gate_error: Option<&str>,
) -> io::Result<Vec<u8>> {
    let suite = legal(&format!("{}.{}", report.build.project, report.build.platform));
    write_suite(suite, report.build.seconds, cases(report, allow_unstable, gate_error))
}

/// For a command that has no build to report.
pub fn render_failure(cause: &str, lints: Option<&LintReport>) -> io::Result<Vec<u8>> {
    let mut cases = vec![("(build)".into(), Outcome::Failed("error", cause.to_owned()))];
    cases.extend(lints.into_iter().flat_map(lint_cases));
    write_suite("bundlefarm".into(), 0.0, cases)
}

/// One for each finding that fails, or else one that passes.
fn lint_cases<'a>(lints: &LintReport) -> Vec<Case<'a>> {
    let failing = lints.findings.iter().filter(|it| it.fails).map(|it| {
        let name = format!("(lint) {} {}", it.finding.code, it.finding.path);
        (name.into(), Outcome::Failed("lint", it.in_full()))
    });
    failing
        .chain((!lints.failed).then(|| ("(lint)".into(), Outcome::Passed(lints.headline()))))
        .collect()
}

fn write_suite(suite: String, seconds: f64, cases: Vec<Case>) -> io::Result<Vec<u8>> {
    let failures = cases.iter().filter(|case| matches!(case.1, Outcome::Failed(..))).count();
    let skipped = cases.iter().filter(|case| matches!(case.1, Outcome::Skipped(_))).count();
    let [tests, failures, skipped] = [cases.len(), failures, skipped].map(|it| it.to_string());
    let time = format!("{seconds:.3}");
    let counts = [("tests", &*tests), ("failures", &*failures), ("errors", "0"), ("time", &*time)];

    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = xml.create_element("testsuites").with_attribute(("name", "bundlefarm"));
    all.with_attributes(counts).write_inner_content(|xml| {
        let one = xml.create_element("testsuite").with_attribute(("name", &*suite));
        let one = one.with_attributes(counts).with_attribute(("skipped", &*skipped));
        one.write_inner_content(|xml| {
            cases.iter().try_for_each(|case| write_case(xml, &suite, case))
        })?;
        Ok(())
    })?;
    xml.get_mut().push(b'\n');
    Ok(xml.into_inner())
}

fn write_case(xml: &mut Writer<Vec<u8>>, suite: &str, (name, outcome): &Case) -> io::Result<()> {
    let (Outcome::Passed(text) | Outcome::Skipped(text) | Outcome::Failed(_, text)) = outcome;
    let (name, text) = (legal(name), legal(text));
    let message = ("message", text.lines().next().unwrap_or_default());
    let case =
        xml.create_element("testcase").with_attributes([("classname", suite), ("name", &*name)]);
    case.write_inner_content(|xml| {
        let text = BytesText::new(&text);
        match outcome {
            Outcome::Passed(_) => xml.create_element("system-out").write_text_content(text),
            Outcome::Skipped(_) => {
                xml.create_element("skipped").with_attribute(message).write_empty()
            }
            Outcome::Failed(kind, _) => {
                let failure = xml.create_element("failure");
                failure.with_attributes([("type", *kind), message]).write_text_content(text)
            }
        }?;
        Ok(())
    })?;
    Ok(())
}

/// XML has no escape for these.
fn legal(text: &str) -> String {
    let is_forbidden = |c: char| c < ' ' && !"\n\t".contains(c) || "\u{fffe}\u{ffff}".contains(c);
    text.replace(is_forbidden, "\u{fffd}")
}

fn cases<'a>(
    report: &'a BuildReport,
    allow_unstable: bool,
    gate_error: Option<&str>,
) -> Vec<Case<'a>> {
    let mut unstable: HashMap<_, _> = report.instabilities().into_iter().collect();
    let mut instability = |name: &str| {
        let why = unstable.remove(name)?;
        Some(if allow_unstable {
            Outcome::Passed(format!("unstable: {why}"))
        } else {
            Outcome::Failed("unstable", why)
        })
    };
    let mut cases = Vec::new();
    for bundle in report.steps() {
        let outcome = match (&bundle.error, bundle.state) {
            (Some(error), _) => Outcome::Failed("failed", error.clone()),
            (None, BundleState::Built) => instability(&bundle.name)
                .unwrap_or_else(|| Outcome::Passed(bundle.verdict.to_string())),
            (None, state) => Outcome::Skipped(bundle.reason.clone().unwrap_or(state.to_string())),
        };
        cases.push((bundle.name.as_str(), outcome));
    }
    cases.extend(
        report.missing_bundles.iter().filter_map(|name| Some((name.as_str(), instability(name)?))),
    );
    if report.build.state == BuildState::Cancelled {
        cases.push(("(build)", Outcome::Failed("cancelled", "the build was cancelled".into())));
    }
    let patch = report.patch.as_ref().map(|patch| match patch.too_large {
        true => Outcome::Failed(
            "too large",
            [vec![patch.headline()], patch.figures(), patch.lines(2)].concat().join("\n"),
        ),
        false => Outcome::Passed([vec![patch.headline()], patch.figures()].concat().join("\n")),
    });
    let unmeasured = gate_error.map(|error| Outcome::Failed("not measured", error.to_owned()));
    cases.extend(patch.or(unmeasured).map(|outcome| ("(patch size)", outcome)));
    let cases = cases.into_iter().map(|(name, outcome)| (name.into(), outcome));
    cases.chain(report.lint.iter().flat_map(lint_cases)).collect()
}
