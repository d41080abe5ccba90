using System;

namespace Bundlefarm
{
    public enum StepKind { None, Load, Unload }

    /// <summary>What the engine should do. Answer a load with <see cref="Loader.Loaded"/>.</summary>
    public sealed class Step
    {
        public StepKind Kind;
        public string Bundle;
        public string[] Files;
    }

    public enum RequestState { Pending, Ready, Failed }

    /// <summary>Tells the game which bundle to load or unload next. While it lives, its client cannot update.</summary>
    public sealed class Loader : IDisposable
    {
        readonly Native.Loader native;

        /// <summary>Up to poolBundles and poolBytes stay loaded with no handle, for reuse.</summary>
        public Loader(Client client, uint poolBundles, ulong poolBytes, Observer observer = null)
        {
            var callbacks = new Callbacks(observer);
            var status = Native.bf_loader_new(client.native, poolBundles, poolBytes, ref callbacks.Table, out native);
            if (status != Status.Ok) callbacks.Dispose();
            Native.Check(status);
            native.Callbacks = callbacks;
        }

        /// <summary>Asks for an asset by address or path, and returns at once.</summary>
        public Handle Request(string asset)
        {
            Native.Check(Native.bf_loader_request(native, Native.Utf8(asset), out var handle));
            return new Handle(handle);
        }

        public Handle Request(Selection selection)
        {
            using (var pins = new Native.Pins())
            {
                var pinned = Selection.Pin(selection, pins);
                Native.Check(Native.bf_loader_request_bundles(native, ref pinned, out var handle));
                return new Handle(handle);
            }
        }

        /// <summary>Downloads bundles behind all requests, and loads none.</summary>
        public void Prefetch(Selection selection)
        {
            using (var pins = new Native.Pins())
            {
                var pinned = Selection.Pin(selection, pins);
                Native.Check(Native.bf_loader_prefetch(native, ref pinned));
            }
        }

        /// <summary>Null if there is nothing to do now. A game loop does not wait.</summary>
        public Step NextStep(uint waitMs = 0)
        {
            Native.Check(Native.bf_loader_next_step(native, waitMs, out var next));
            var step = next.Kind == StepKind.None
                ? null
                : new Step { Kind = next.Kind, Bundle = Native.Read(next.Bundle), Files = Native.Take(ref next.Files) };
            Native.bf_step_free(ref next);
            return step;
        }

        /// <summary>Answers a load step, with a problem if the engine could not load the bundle.</summary>
        public void Loaded(string bundle, string problem = null) =>
            Native.Check(Native.bf_loader_loaded(native, Native.Utf8(bundle), Native.Utf8(problem)));

        /// <summary>Zeros empty the pool, as when memory runs low.</summary>
        public void SetPoolLimit(uint bundles, ulong bytes) =>
            Native.Check(Native.bf_loader_set_pool_limit(native, bundles, bytes));

        public void Dispose() => native.Dispose();
    }

    /// <summary>Keeps bundles loaded until it and its clones are disposed or collected.</summary>
    public sealed class Handle : IDisposable
    {
        readonly Native.Handle native;

        internal Handle(Native.Handle native) { this.native = native; }

        public RequestState State
        {
            get
            {
                Native.Check(Native.bf_handle_state(native, out var state));
                return state;
            }
        }

        /// <summary>Why the request failed, or null. A new request tries again.</summary>
        public string Problem => State == RequestState.Failed ? Native.LastError : null;

        /// <summary>In load order. For an asset, the last one holds it.</summary>
        public string[] Bundles
        {
            get
            {
                Native.Check(Native.bf_handle_bundles(native, out var bundles));
                return Native.Take(ref bundles);
            }
        }

        public Handle Clone()
        {
            Native.Check(Native.bf_handle_clone(native, out var clone));
            return new Handle(clone);
        }

        public void Dispose() => native.Dispose();
    }
}
