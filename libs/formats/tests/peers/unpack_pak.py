"""Unpacks PAK into FOLDER with repak, and prints its mount point."""

import sys

import repak

pak, folder = sys.argv[1:]
with repak.PakBuilder().reader(pak) as reader:
    # repak would try to download the Oodle library.
    if repak.Compression.OODLE in reader.used_compression():
        sys.exit(f"{pak} holds Oodle entries")
    reader.unpack(folder)
    print(reader.mount_point)
