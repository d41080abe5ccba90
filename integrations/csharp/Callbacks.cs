using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Bundlefarm
{
    /// <summary>Its delegates run on the library's threads. What they throw is dropped.</summary>
    public sealed class Observer
    {
        /// <summary>Bytes done, and bytes in all.</summary>
        public Action<ulong, ulong> Progress;
        /// <summary>A line that names the file being fetched, retried or fetched another way.</summary>
        public Action<string> Log;
        public CancellationToken Cancellation;
    }

    /// <summary>IL2CPP can call back only into static methods that carry an attribute of this name.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) { }
    }

    sealed class Callbacks : IDisposable
    {
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void ProgressCall(IntPtr context, ulong done, ulong total);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void LogCall(IntPtr context, IntPtr line);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate byte CancelledCall(IntPtr context);

        static readonly ProgressCall progress = OnProgress;
        static readonly LogCall log = OnLog;
        static readonly CancelledCall cancelled = IsCancelled;

        public Native.Observer Table;

        public Callbacks(Observer observer)
        {
            if (observer == null) return;
            Table = new Native.Observer
            {
                Context = GCHandle.ToIntPtr(GCHandle.Alloc(observer)),
                Progress = Marshal.GetFunctionPointerForDelegate(progress),
                Log = Marshal.GetFunctionPointerForDelegate(log),
                Cancelled = Marshal.GetFunctionPointerForDelegate(cancelled),
            };
        }

        public void Dispose()
        {
            if (Table.Context != IntPtr.Zero) GCHandle.FromIntPtr(Table.Context).Free();
            Table = new Native.Observer();
        }

        static Observer Of(IntPtr context) => (Observer)GCHandle.FromIntPtr(context).Target;

        // An exception must not unwind through the library's frames.
        [MonoPInvokeCallback(typeof(ProgressCall))]
        static void OnProgress(IntPtr context, ulong done, ulong total)
        {
            try { Of(context).Progress?.Invoke(done, total); } catch (Exception) { }
        }

        [MonoPInvokeCallback(typeof(LogCall))]
        static void OnLog(IntPtr context, IntPtr line)
        {
            try { Of(context).Log?.Invoke(Native.Read(line)); } catch (Exception) { }
        }

        [MonoPInvokeCallback(typeof(CancelledCall))]
        static byte IsCancelled(IntPtr context) => (byte)(Of(context).Cancellation.IsCancellationRequested ? 1 : 0);
    }
}
