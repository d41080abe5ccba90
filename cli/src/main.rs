use std::process::ExitCode;

fn main() -> ExitCode {
    bundlefarm::run()
}
