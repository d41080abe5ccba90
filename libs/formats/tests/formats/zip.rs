use std::fs::File;
use std::io::{self, Read};
use std::process::Command;

use bundlefarm_formats::{Sources, list_entries, write_bundle};
use bundlefarm_model::{Entry, ZipMethod};

use crate::support::{Files, MIB, noise, run, text, zip};

#[test]
fn what_does_not_shrink_is_stored_and_the_rest_is_compressed() {
    let files = Files::varied();
    for method in [ZipMethod::Deflate, ZipMethod::Zstd] {
        let (_, written) = files.write(zip(method));
        for ((path, bytes), stored) in files.0.iter().zip(written.stored_sizes) {
            let size = bytes.len() as u64;
            if path.contains("noise.") || size < 10 {
                assert_eq!(stored, size, "{method} {path}");
            } else {
                assert!(stored < size || (stored == size && size < 200), "{method} {path}");
            }
        }
    }
}

/// The probe passes over the first blocks, but each starts with the end of the one before, which
/// zstd finds. So the entry ends before the point that its stored beginning had reached.
fn shrinks_after_a_restart() -> Files {
    let mut bytes = noise("", MIB);
    for seed in ["a", "b", "c"] {
        bytes.extend_from_within(bytes.len() - 50_000..);
        bytes.extend(noise(seed, MIB - 50_000));
    }
    Files::of([("a", [bytes, text("", 100_000)].concat())])
}

#[test]
fn the_directory_ends_the_file_even_after_a_restart() {
    let (bytes, written) = shrinks_after_a_restart().write(zip(ZipMethod::Zstd));
    assert!(written.stored_sizes[0] < 4 * MIB as u64 - 1000, "the sample misses its purpose");
    assert!(bytes[bytes.len() - 22..].starts_with(b"PK\x05\x06"));
}

/// As raw textures have.
fn round_sizes() -> Files {
    let bytes = [text("", 200_000), noise("", 90_000), vec![0; 50_000]].concat().repeat(7);
    let sizes = [64, 128, 136, 192, 256, 328, 1024, 1056, 2048];
    Files(sizes.map(|kib| (kib.to_string(), bytes[..kib << 10].to_vec())).into())
}

#[test]
#[ignore = "needs unzip and bsdtar"]
fn other_readers_extract_every_method() {
    for method in [ZipMethod::Stored, ZipMethod::Deflate, ZipMethod::Zstd] {
        for files in [Files::varied(), shrinks_after_a_restart(), round_sizes()] {
            let (work, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let bundle = files.write_to(zip(method), work.path(), "a.zip");
            if method != ZipMethod::Zstd {
                run(Command::new("unzip").arg("-tq").arg(&bundle));
            }
            run(Command::new("bsdtar").arg("-xf").arg(&bundle).current_dir(&out));
            assert_eq!(Files::read(out.path()).digests(), files.digests(), "{method}");
        }
    }
}

#[test]
#[ignore = "needs unzip"]
fn more_than_65535_entries() {
    let files = Files((0..66_000).map(|n| (format!("{n}"), vec![n as u8])).collect());
    let work = tempfile::tempdir().unwrap();
    let bundle = files.write_to(zip(ZipMethod::Deflate), work.path(), "a.zip");
    let report = run(Command::new("unzip").arg("-t").arg(bundle));
    assert_eq!(report.matches(" OK\n").count(), 66_000);
}

struct Zeros;

impl Sources for Zeros {
    fn open(&mut self, entry: &Entry) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(io::repeat(0).take(entry.size)))
    }
}

#[test]
#[ignore = "needs unzip, bsdtar and 4 GiB of disk"]
fn sizes_and_offsets_past_4_gib() {
    let mut spec = Files::of([("a", vec![]), ("b", vec![0; 9])]).spec(zip(ZipMethod::Stored));
    spec.entries[0].size = (4 << 30) + 5;
    let work = tempfile::tempdir().unwrap();
    let bundle = work.path().join("a.zip");
    write_bundle(&spec, &mut Zeros, &mut File::create(&bundle).unwrap()).unwrap();
    assert!(run(Command::new("unzip").arg("-l").arg(&bundle)).contains("4294967301"));
    assert_eq!(run(Command::new("unzip").arg("-p").arg(&bundle).arg("b")), "\0".repeat(9));
    run(Command::new("bsdtar").arg("-xOf").arg(&bundle).stdout(std::process::Stdio::null()));
    let listed = list_entries(&bundle).unwrap().unwrap();
    assert!(listed.iter().map(|entry| entry.size).eq([(4 << 30) + 5, 9]));
}
