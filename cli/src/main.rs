use std::process::ExitCode;

/// Scans and plans make many small allocations on all cores, which cost less here than in libc.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    bundlefarm::run()
}
