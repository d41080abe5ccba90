// Dresses a character from parts that come on demand. Arguments: the site, the .pub file and the install.

using System;
using System.IO;
using System.Linq;
using Bundlefarm;

static class Dress
{
    static void Main(string[] arguments)
    {
        var config = new Config
        {
            Sites = { arguments[0] },
            Keys = { File.ReadAllText(arguments[1]) },
            Folder = arguments[2],
            Channel = "live",
        };
        using (var client = new Client(config))
        {
            try { client.UpdateAsync().GetAwaiter().GetResult(); }
            catch (BundlefarmException error) when (error.Status == Status.Unreachable && client.Release != null)
            {
                Console.WriteLine("Offline, so playing the installed release");
            }
            using (var loader = new Loader(client, poolBundles: 1, poolBytes: 64 << 20)) Play(loader);
        }
    }

    static void Play(Loader loader)
    {
        Console.WriteLine("A cloak, asked for before the body that wears it");
        var cloak = Wear(loader, "Cloak");
        var body = loader.Request("Assets/Character/Body.prefab");
        RunFrames(loader, cloak, body);

        Console.WriteLine("A hood of the same cloth");
        var hood = Wear(loader, "Hood");
        RunFrames(loader, hood);

        Console.WriteLine("Hood off and on again, from the pool");
        hood.Dispose();
        RunFrames(loader);
        hood = Wear(loader, "Hood");
        RunFrames(loader, hood);

        Console.WriteLine("Boots instead of both");
        var boots = Wear(loader, "Boots");
        RunFrames(loader, boots);
        hood.Dispose();
        cloak.Dispose();
        RunFrames(loader);

        boots.Dispose();
        body.Dispose();
    }

    static Handle Wear(Loader loader, string part) => loader.Request($"Assets/Outfits/{part}.prefab");

    // A game does the body of this loop once a frame, and does not wait.
    static void RunFrames(Loader loader, params Handle[] awaited)
    {
        while (true)
        {
            var pending = awaited.Any(handle => handle.State == RequestState.Pending);
            var step = loader.NextStep(waitMs: pending ? 16u : 0u);
            if (step == null && !pending) break;
            if (step?.Kind == StepKind.Load)
            {
                // In Unity: AssetBundle.LoadFromFileAsync(step.Files[0]), and Loaded when it completes.
                Console.WriteLine($"  load {step.Bundle}");
                loader.Loaded(step.Bundle);
            }
            else if (step?.Kind == StepKind.Unload)
            {
                // In Unity: AssetBundle.Unload(true).
                Console.WriteLine($"  unload {step.Bundle}");
            }
        }
        var failed = awaited.FirstOrDefault(handle => handle.State == RequestState.Failed);
        if (failed != null) throw new IOException(failed.Problem);
    }
}
