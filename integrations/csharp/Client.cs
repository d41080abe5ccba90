using System;
using System.Collections.Generic;
using System.Text;
using System.Threading.Tasks;

namespace Bundlefarm
{
    /// <summary>As BfStatus in bundlefarm.h, which explains each.</summary>
    public enum Status
    {
        Ok, Invalid, Busy, Cancelled, Unreachable, BadSite, Refused, AppTooOld, NotInstalled, Unknown, DiskFull, Io, Internal,
        Required,
    }

    /// <summary>After any of these, the install is one whole release.</summary>
    public sealed class BundlefarmException : Exception
    {
        public Status Status { get; }

        internal BundlefarmException(Status status, string message) : base(message) { Status = status; }
    }

    public sealed class Release
    {
        public ulong Sequence { get; }
        public string Version { get; }
        /// <summary>What the publisher tells the players, as plain text. It may be empty.</summary>
        public string Notes { get; }

        internal Release(Native.Client client, Native.Release release)
        {
            Sequence = release.Sequence;
            Version = Encoding.UTF8.GetString(release.Version).TrimEnd('\0');
            Native.Check(Native.bf_client_notes(client, ref release, out var notes));
            Notes = string.Concat(Native.Take(ref notes));
        }
    }

    /// <summary>What an update would do.</summary>
    public struct Pending
    {
        public Release Release;
        public ulong Files, DownloadBytes, DiskBytes;
    }

    /// <summary>What an update did.</summary>
    public struct Updated
    {
        public Release Release;
        public ulong Installed, Removed, DownloadedBytes;
    }

    /// <summary>A staged release that is downloaded. Its number may change when it goes live.</summary>
    public sealed class Ahead
    {
        public Release Release;
        public ulong DownloadedBytes;
    }

    /// <summary>A run of bytes in a file on disk.</summary>
    public struct Extent
    {
        public string File;
        public ulong Offset, Length;
    }

    /// <summary>An install folder, held open.</summary>
    public sealed class Client : IDisposable
    {
        internal readonly Native.Client native;

        /// <summary>Do this before reading any bundle: it finishes an interrupted update, with no network.</summary>
        public Client(Config config)
        {
            using (var pins = new Native.Pins())
            {
                var pinned = config.Pin(pins);
                if (config.OpenShipped == null)
                {
                    Native.Check(Native.bf_client_open(ref pinned, out native));
                    return;
                }
                var package = PackageCallbacks.Table(config.OpenShipped);
                Native.Check(Native.bf_client_open_package(ref pinned, ref package, out native));
            }
        }

        /// <summary>
        /// Places the player in rollouts by this id, which is never sent anywhere. Call it before an update. With
        /// null, as at first, the folder keeps a random one.
        /// </summary>
        public void SetDevice(string device) => Native.Check(Native.bf_client_set_device(native, Native.Utf8(device)));

        /// <summary>Null until the first update.</summary>
        public Release Release
        {
            get
            {
                var status = Native.bf_client_release(native, out var release);
                if (status == Status.NotInstalled) return null;
                Native.Check(status);
                return new Release(native, release);
            }
        }

        /// <summary>Asks the site what an update would cost.</summary>
        public Task<Pending> CheckAsync(Selection selection = null, Observer observer = null) => Task.Run(() =>
        {
            using (var pins = new Native.Pins())
            using (var callbacks = new Callbacks(observer))
            {
                var pinned = Selection.Pin(selection, pins);
                Native.Check(Native.bf_client_check(native, ref pinned, ref callbacks.Table, out var pending));
                return new Pending
                {
                    Release = new Release(native, pending.Release),
                    Files = pending.Files,
                    DownloadBytes = pending.DownloadBytes,
                    DiskBytes = pending.DiskBytes,
                };
            }
        });

        /// <summary>Installs the live release. A repair hashes every file.</summary>
        public Task<Updated> UpdateAsync(Selection selection = null, Observer observer = null, bool repair = false) => Task.Run(() =>
        {
            using (var pins = new Native.Pins())
            using (var callbacks = new Callbacks(observer))
            {
                var pinned = Selection.Pin(selection, pins);
                var rehash = (byte)(repair ? 1 : 0);
                Native.Check(Native.bf_client_update(native, ref pinned, rehash, ref callbacks.Table, out var updated));
                return new Updated
                {
                    Release = new Release(native, updated.Release),
                    Installed = updated.Installed,
                    Removed = updated.Removed,
                    DownloadedBytes = updated.DownloadedBytes,
                };
            }
        });

        /// <summary>Downloads the staged release, so that the update to it downloads nothing. Null if the site offers none.</summary>
        public Task<Ahead> FetchAheadAsync(Selection selection = null, Observer observer = null) => Task.Run(() =>
        {
            using (var pins = new Native.Pins())
            using (var callbacks = new Callbacks(observer))
            {
                var pinned = Selection.Pin(selection, pins);
                Native.Check(Native.bf_client_fetch_ahead(native, ref pinned, ref callbacks.Table, out var ahead));
                if (ahead.Found == 0) return null;
                return new Ahead { Release = new Release(native, ahead.Release), DownloadedBytes = ahead.DownloadedBytes };
            }
        });

        /// <summary>Gives bundles back, with the dependencies that nothing else needs. Returns the bytes that are freed.</summary>
        public ulong Remove(Selection selection)
        {
            if (selection == null) throw new ArgumentNullException(nameof(selection));
            using (var pins = new Native.Pins())
            {
                var pinned = Selection.Pin(selection, pins);
                Native.Check(Native.bf_client_remove(native, ref pinned, out var freed));
                return freed;
            }
        }

        /// <summary>The next update switches to this variant, such as "language=fr", and the install then remembers it.</summary>
        public void Choose(string variant) => Native.Check(Native.bf_client_choose(native, Native.Utf8(variant)));

        /// <summary>The install's variant on each axis of its release.</summary>
        public string[] Variants
        {
            get
            {
                Native.Check(Native.bf_client_variants(native, out var variants));
                return Native.Take(ref variants);
            }
        }

        /// <summary>The bundles that the last update had to leave out, since the site refused them to this player.</summary>
        public string[] Denied
        {
            get
            {
                Native.Check(Native.bf_client_denied(native, out var bundles));
                return Native.Take(ref bundles);
            }
        }

        /// <summary>Each is "Name: value". They replace the earlier ones for every later request, a loader's too.</summary>
        public void SetHeaders(params string[] headers)
        {
            using (var pins = new Native.Pins())
            {
                var pinned = pins.List(new List<string>(headers));
                Native.Check(Native.bf_client_set_headers(native, ref pinned));
            }
        }

        /// <summary>
        /// Gives the URL to ask in place of each one. It runs on the library's threads, and what it throws counts as a
        /// failure of the network. With null, URLs are asked as they are.
        /// </summary>
        public void SetSigner(Func<string, string> signer)
        {
            var table = SignerCallbacks.Table(signer ?? (url => url));
            Native.Check(Native.bf_client_set_signer(native, ref table));
        }

        /// <summary>Whether the game can do without the network for these bundles.</summary>
        public bool Has(Selection selection = null)
        {
            using (var pins = new Native.Pins())
            {
                var pinned = Selection.Pin(selection, pins);
                Native.Check(Native.bf_client_has(native, ref pinned, out var has));
                return has != 0;
            }
        }

        /// <summary>The paths of a bundle's checked files, or null if it is not on this device.</summary>
        public string[] Locate(string bundle)
        {
            var status = Native.bf_client_locate(native, Native.Utf8(bundle), out var files);
            if (status == Status.NotInstalled) return null;
            Native.Check(status);
            return Native.Take(ref files);
        }

        /// <summary>Where the bytes are of a path that the client or a loader gave, which may lead into an APK.</summary>
        public Extent ExtentOf(string path)
        {
            Native.Check(Native.bf_client_extent(native, Native.Utf8(path), out var extent));
            return new Extent { File = Native.Take(ref extent.File)[0], Offset = extent.Offset, Length = extent.Length };
        }

        public void Dispose() => native.Dispose();
    }
}
