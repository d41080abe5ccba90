use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=bundlefarm");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(["bundlefarm/v1/farm.proto", "bundlefarm/v1/work.proto"])?;

    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .bytes(".bundlefarm.v1.SourcePiece.data")
        .bytes(".bundlefarm.v1.DownloadResponse.data")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
