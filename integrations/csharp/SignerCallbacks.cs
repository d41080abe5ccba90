using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Bundlefarm
{
    /// <summary>Lets the library call a game's signer, and says when it has done with it.</summary>
    static class SignerCallbacks
    {
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate int SignCall(IntPtr context, IntPtr url, IntPtr into, int room);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void ReleaseCall(IntPtr context);

        static readonly SignCall sign = Sign;
        static readonly ReleaseCall release = Release;

        public static Native.Signer Table(Func<string, string> signer) => new Native.Signer
        {
            Context = GCHandle.ToIntPtr(GCHandle.Alloc(signer)),
            Sign = Marshal.GetFunctionPointerForDelegate(sign),
            Release = Marshal.GetFunctionPointerForDelegate(release),
        };

        // An exception must not unwind through the library's frames.
        [MonoPInvokeCallback(typeof(SignCall))]
        static int Sign(IntPtr context, IntPtr url, IntPtr into, int room)
        {
            try
            {
                var signer = (Func<string, string>)GCHandle.FromIntPtr(context).Target;
                var signed = Encoding.UTF8.GetBytes(signer(Native.Read(url)));
                if (signed.Length > room) return -1;
                Marshal.Copy(signed, 0, into, signed.Length);
                return signed.Length;
            }
            catch (Exception) { return -1; }
        }

        [MonoPInvokeCallback(typeof(ReleaseCall))]
        static void Release(IntPtr context) => GCHandle.FromIntPtr(context).Free();
    }
}
