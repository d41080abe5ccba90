// The declarations of bundlefarm.h. Strings are marshalled by hand, since UTF-8 marshalling differs
// between Mono, IL2CPP and .NET.

using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Bundlefarm
{
    static class Native
    {
#if (UNITY_IOS || UNITY_TVOS || UNITY_VISIONOS) && !UNITY_EDITOR
        const string Library = "__Internal";
#else
        const string Library = "bundlefarm_client";
#endif
        const CallingConvention C = CallingConvention.Cdecl;

        [StructLayout(LayoutKind.Sequential)]
        public struct Strings
        {
            public IntPtr Items, Count;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Config
        {
            public IntPtr Folder;
            public Strings Sites, Keys;
            public IntPtr Channel, Platform, Line, Project, AppVersion, Shipped, Authorities;
            public ulong KeepFree;
            public uint Parallel, TimeoutMs, Retries;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Selection
        {
            public uint UpTo;
            public IntPtr Chunks, ChunkCount;
            public Strings Labels, Bundles;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Observer
        {
            public IntPtr Context, Progress, Log, Cancelled;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Package
        {
            public IntPtr Context, Open, Read, Close, Release;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Signer
        {
            public IntPtr Context, Sign, Release;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Extent
        {
            public Strings File;
            public ulong Offset, Length;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Release
        {
            public ulong Sequence;
            [MarshalAs(UnmanagedType.ByValArray, SizeConst = 136)] public byte[] Version;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Pending
        {
            public Release Release;
            public ulong Files, DownloadBytes, DiskBytes;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Updated
        {
            public Release Release;
            public ulong Installed, Removed, DownloadedBytes;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Ahead
        {
            public byte Found;
            public Release Release;
            public ulong DownloadedBytes;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Step
        {
            public StepKind Kind;
            public IntPtr Bundle;
            public Strings Files;
        }

        public abstract class Owned : SafeHandle
        {
            protected Owned() : base(IntPtr.Zero, true) { }
            public override bool IsInvalid => handle == IntPtr.Zero;
        }

        public sealed class Client : Owned
        {
            protected override bool ReleaseHandle() { bf_client_free(handle); return true; }
        }

        public sealed class Loader : Owned
        {
            /// <summary>Must outlive the loader's threads.</summary>
            public Callbacks Callbacks;

            protected override bool ReleaseHandle()
            {
                bf_loader_free(handle);
                Callbacks?.Dispose();
                return true;
            }
        }

        public sealed class Handle : Owned
        {
            protected override bool ReleaseHandle() { bf_handle_free(handle); return true; }
        }

        [DllImport(Library, CallingConvention = C)] static extern IntPtr bf_last_error();
        [DllImport(Library, CallingConvention = C)] static extern void bf_strings_free(ref Strings strings);
        [DllImport(Library, CallingConvention = C)] static extern void bf_client_free(IntPtr client);
        [DllImport(Library, CallingConvention = C)] static extern void bf_loader_free(IntPtr loader);
        [DllImport(Library, CallingConvention = C)] static extern void bf_handle_free(IntPtr handle);
        [DllImport(Library, CallingConvention = C)] public static extern void bf_step_free(ref Step step);
        [DllImport(Library, CallingConvention = C)] public static extern Config bf_config_default();

        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_open(ref Config config, out Client client);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_open_package(ref Config config, ref Package package, out Client client);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_extent(Client client, byte[] path, out Extent extent);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_set_device(Client client, byte[] device);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_notes(Client client, ref Release release, out Strings notes);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_release(Client client, out Release release);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_check(Client client, ref Selection selection, ref Observer observer, out Pending pending);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_update(Client client, ref Selection selection, byte repair, ref Observer observer, out Updated updated);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_fetch_ahead(Client client, ref Selection selection, ref Observer observer, out Ahead ahead);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_has(Client client, ref Selection selection, out byte has);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_locate(Client client, byte[] bundle, out Strings files);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_remove(Client client, ref Selection selection, out ulong freedBytes);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_choose(Client client, byte[] variant);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_variants(Client client, out Strings variants);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_denied(Client client, out Strings bundles);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_set_headers(Client client, ref Strings headers);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_client_set_signer(Client client, ref Signer signer);

        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_new(Client client, uint poolBundles, ulong poolBytes, ref Observer observer, out Loader loader);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_request(Loader loader, byte[] asset, out Handle handle);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_request_bundles(Loader loader, ref Selection selection, out Handle handle);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_prefetch(Loader loader, ref Selection selection);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_next_step(Loader loader, uint waitMs, out Step step);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_loaded(Loader loader, byte[] bundle, byte[] problem);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_loader_set_pool_limit(Loader loader, uint bundles, ulong bytes);

        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_handle_state(Handle handle, out RequestState state);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_handle_bundles(Handle handle, out Strings bundles);
        [DllImport(Library, CallingConvention = C)]
        public static extern Status bf_handle_clone(Handle handle, out Handle clone);

        public static string LastError => Read(bf_last_error());

        public static void Check(Status status)
        {
            if (status == Status.Cancelled) throw new OperationCanceledException();
            if (status != Status.Ok) throw new BundlefarmException(status, LastError);
        }

        public static byte[] Utf8(string text)
        {
            if (text == null) return null;
            if (text.IndexOf('\0') >= 0) throw new ArgumentException("the text holds a NUL", nameof(text));
            return Encoding.UTF8.GetBytes(text + "\0");
        }

        public static string Read(IntPtr text)
        {
            var length = 0;
            while (Marshal.ReadByte(text, length) != 0) length++;
            var bytes = new byte[length];
            Marshal.Copy(text, bytes, 0, length);
            return Encoding.UTF8.GetString(bytes);
        }

        /// <summary>Reads the list and frees it.</summary>
        public static string[] Take(ref Strings strings)
        {
            var items = new string[(int)strings.Count];
            for (var i = 0; i < items.Length; i++) items[i] = Read(Marshal.ReadIntPtr(strings.Items, i * IntPtr.Size));
            bf_strings_free(ref strings);
            return items;
        }

        /// <summary>Holds arguments in place for the length of a call.</summary>
        public sealed class Pins : IDisposable
        {
            readonly List<GCHandle> pinned = new List<GCHandle>();

            public IntPtr Array(Array items)
            {
                if (items == null) return IntPtr.Zero;
                pinned.Add(GCHandle.Alloc(items, GCHandleType.Pinned));
                return pinned[pinned.Count - 1].AddrOfPinnedObject();
            }

            public IntPtr Text(string text) => Array(Utf8(text));

            public Strings List(List<string> items) =>
                new Strings { Items = Array(items.ConvertAll(Text).ToArray()), Count = (IntPtr)items.Count };

            public void Dispose() => pinned.ForEach(pin => pin.Free());
        }
    }
}
