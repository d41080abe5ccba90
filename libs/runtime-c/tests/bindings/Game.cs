// game.c again, through the C# binding. Arguments: the site, the key and the install.

using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading;
using Bundlefarm;

static class Game
{
    static void Expect(bool condition)
    {
        if (!condition) throw new Exception("an expectation failed");
    }

    static void Fails(Status expected, Action call)
    {
        try { call(); }
        catch (Exception error) when ((error.GetBaseException() as BundlefarmException)?.Status == expected) { return; }
        throw new Exception("expected " + expected);
    }

    static RequestState Settle(Loader loader, Handle handle, string problem = null)
    {
        while (true)
        {
            var state = handle?.State ?? RequestState.Ready;
            var step = loader.NextStep(state == RequestState.Pending ? 20u : 0u);
            if (step == null && state != RequestState.Pending) return state;
            if (step?.Kind == StepKind.Unload) Console.WriteLine($"unload {step.Bundle}");
            if (step?.Kind != StepKind.Load) continue;
            Console.WriteLine($"load {step.Bundle} from {Path.GetFileName(step.Files[0])}");
            loader.Loaded(step.Bundle, problem);
        }
    }

    static void Update(Client client)
    {
        ulong done = 0, total = 0;
        var lines = 0;
        var observer = new Observer
        {
            Progress = (now, all) => { done = now; total = all; GC.Collect(); },
            Log = line => { lines += line.Contains("core.bin") ? 1 : 0; throw new Exception("dropped"); },
            Cancellation = new CancellationToken(true),
        };
        Expect(client.Release == null);
        Expect(client.UpdateAsync(null, observer).ContinueWith(task => task.IsCanceled || task.Exception?.InnerException is OperationCanceledException).Result);
        observer.Cancellation = CancellationToken.None;
        var pending = client.CheckAsync().Result;
        var updated = client.UpdateAsync(null, observer).Result;
        Expect(done == pending.DownloadBytes && total == done && lines == 1);
        Console.WriteLine($"release {client.Release.Sequence}, version {updated.Release.Version}: {updated.Installed} file of {pending.DownloadBytes} bytes");

        var caves = new Selection { Chunks = { 7 } };
        Expect(client.Locate("caves") == null && !client.Has(caves));
        client.UpdateAsync(caves, repair: true).Wait();
        Expect(client.Has(caves) && File.Exists(client.Locate("caves")[0]));
    }

    static void Load(Client client)
    {
        ulong fetched = 0;
        using (var loader = new Loader(client, 8, 1 << 20, new Observer { Progress = (done, total) => fetched = done }))
        {
            GC.Collect();
            var outfits = new Selection { Labels = { "outfits" } };
            Fails(Status.Busy, () => client.UpdateAsync().Wait());
            Fails(Status.Unknown, () => loader.Request("hat"));
            loader.Prefetch(outfits);
            using (var failed = loader.Request(outfits))
            {
                Expect(Settle(loader, failed, "out of memory") == RequestState.Failed);
                Console.WriteLine(failed.Problem);
            }

            var cloak = loader.Request("cape \u00e9carlate");
            Expect(Settle(loader, cloak) == RequestState.Ready && fetched == 2000);
            using (var spare = cloak.Clone())
            {
                cloak.Dispose();
                loader.SetPoolLimit(0, 0);
                Settle(loader, spare);
                Console.WriteLine("still held: " + string.Join(", ", spare.Bundles));
            }
            Settle(loader, null);
        }
    }

    static void GiveBack(Client client)
    {
        var cloak = new Selection { Bundles = { "cl*" } };
        Fails(Status.Required, () => client.Remove(new Selection { Bundles = { "core" } }));
        Expect(client.Remove(cloak) == 2000 && !client.Has(cloak));
        Fails(Status.Invalid, () => client.SetHeaders("no colon"));
        client.SetHeaders("Authorization: ticket");
        client.SetSigner(url => url);
        client.Choose("language=fr");
        Expect(client.UpdateAsync(cloak).Result.Installed == 2);
        Expect(client.Variants.Length == 0 && client.Denied.Length == 0);
    }

    /// <summary>IL2CPP calls back only into a static method with this attribute.</summary>
    static void CheckCallbacks()
    {
        const BindingFlags Own = BindingFlags.Static | BindingFlags.Instance | BindingFlags.NonPublic | BindingFlags.Public;
        var fields = typeof(Client).Assembly.GetTypes().SelectMany(type => type.GetFields(Own));
        var callbacks = fields.Where(field => field.FieldType.IsDefined(typeof(UnmanagedFunctionPointerAttribute))).ToList();
        Expect(callbacks.Count >= 6);
        foreach (var method in callbacks.Select(field => ((Delegate)field.GetValue(null)).Method))
            Expect(method.IsStatic && method.IsDefined(typeof(MonoPInvokeCallbackAttribute)));
    }

    static void Main(string[] arguments)
    {
        Fails(Status.Invalid, () => new Client(new Config()));
        var config = new Config
        {
            Sites = { arguments[0] },
            Keys = { arguments[1] },
            Folder = arguments[2],
            Channel = "live",
            AppVersion = "1.9",
            Timeout = TimeSpan.FromSeconds(5),
        };
        using (var client = new Client(config)) Fails(Status.AppTooOld, () => client.UpdateAsync().Wait());
        config.AppVersion = "2.0";
        using (var client = new Client(config))
        {
            Update(client);
            Load(client);
            GiveBack(client);
            Expect(client.ExtentOf(client.Locate("caves")[0]).Length == 1000);
        }
        config.Folder = "other";
        config.Shipped = "package";
        config.OpenShipped = path => File.OpenRead(path.Replace("package/", "app/"));
        using (var client = new Client(config))
        {
            var installed = client.UpdateAsync().Result.Installed;
            Console.WriteLine($"with {Path.GetFileName(client.Locate("core")[0])} in the app: {installed} files");
        }
        CheckCallbacks();
    }
}
