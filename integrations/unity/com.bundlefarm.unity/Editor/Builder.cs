using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Security.Cryptography;
using System.Text;
using UnityEditor;
using UnityEngine;

namespace Bundlefarm.Editor
{
    public static class Builder
    {
        /// <summary>The entry point for -executeMethod.</summary>
        public static void Build()
        {
            try
            {
                string file = Environment.GetEnvironmentVariable("BUNDLEFARM_JOB");
                Job job = JsonUtility.FromJson<Job>(File.ReadAllText(file));
                Report report = Run(job, Path.Combine(Path.GetDirectoryName(file), "unity"));
                File.WriteAllText(job.report, JsonUtility.ToJson(report));
                EditorApplication.Exit(0);
            }
            catch (Exception error)
            {
                Debug.LogException(error);
                EditorApplication.Exit(1);
            }
        }

        static Report Run(Job job, string folder)
        {
            // An asset that no declared bundle names would be copied in instead of referenced.
            Dictionary<string, JobBundle> declared = job.bundles.Concat(job.context).ToDictionary(one => one.name);
            AssetBundleBuild[] builds = declared.Values
                .Select(one => new AssetBundleBuild { assetBundleName = UnityName(one.name), assetNames = Named(one) })
                .Concat(new[] { Variants(job, declared) })
                .Where(build => build.assetNames.Length > 0)
                .OrderBy(build => build.assetBundleName, StringComparer.Ordinal)
                .ToArray();
            Directory.CreateDirectory(folder);
            AssetBundleManifest built = BuildPipeline.BuildAssetBundles(
                folder, builds, Options(job.options), EditorUserBuildSettings.activeBuildTarget);
            if (built == null)
            {
                throw new InvalidOperationException("BuildAssetBundles failed; the errors are above");
            }
            return new Report { bundles = job.bundles.Select(one => Deliver(one, declared, built, folder)).ToArray() };
        }

        /// <summary>
        /// Unity compiles a shader only for the materials in its build. This bundle brings them, and is thrown away.
        /// </summary>
        static AssetBundleBuild Variants(Job job, Dictionary<string, JobBundle> declared)
        {
            string[] materials = job.bundles.SelectMany(one => one.materials)
                .Except(declared.Values.SelectMany(one => one.assets))
                .Where(path => !path.EndsWith(".unity", StringComparison.OrdinalIgnoreCase))
                .OrderBy(path => path, StringComparer.Ordinal)
                .ToArray();
            return new AssetBundleBuild { assetBundleName = "variants", assetNames = materials };
        }

        static ReportedBundle Deliver(
            JobBundle bundle, Dictionary<string, JobBundle> declared, AssetBundleManifest built, string folder)
        {
            var reported = new ReportedBundle { name = bundle.name };
            string file = Path.Combine(folder, UnityName(bundle.name));
            var needed = new HashSet<string>(built.GetDirectDependencies(UnityName(bundle.name)));
            needed.ExceptWith(Closure(bundle, declared).Select(UnityName));
            if (needed.Count > 0)
            {
                string other = declared.Keys.First(name => needed.Contains(UnityName(name)));
                reported.error = "Unity made it depend on " + other + ", which the plan does not";
            }
            else if (BuildPipeline.GetCRCForAssetBundle(file, out reported.crc))
            {
                File.Copy(file, bundle.output);
            }
            else
            {
                reported.error = "Unity wrote nothing for it";
            }
            return reported;
        }

        static HashSet<string> Closure(JobBundle bundle, Dictionary<string, JobBundle> declared)
        {
            var seen = new HashSet<string>();
            var pending = new Stack<string>(bundle.dependencies);
            while (pending.Count > 0)
            {
                string name = pending.Pop();
                if (seen.Add(name))
                {
                    Array.ForEach(declared[name].dependencies, pending.Push);
                }
            }
            return seen;
        }

        /// <summary>
        /// Unity takes no asset by name in two bundles, nor one beside a scene. It pulls those in itself.
        /// </summary>
        static string[] Named(JobBundle bundle)
        {
            string[] scenes = bundle.assets.Where(path => path.EndsWith(".unity", StringComparison.OrdinalIgnoreCase)).ToArray();
            return scenes.Length > 0 ? scenes : bundle.assets.Except(bundle.duplicates).ToArray();
        }

        /// <summary>Unity folds a name's case and makes a path of it, so that plain names could collide.</summary>
        static string UnityName(string name)
        {
            using (MD5 md5 = MD5.Create())
            {
                return string.Concat(md5.ComputeHash(Encoding.UTF8.GetBytes(name)).Select(part => part.ToString("x2")));
            }
        }

        static BuildAssetBundleOptions Options(JobOptions options)
        {
            const BuildAssetBundleOptions always =
                BuildAssetBundleOptions.StrictMode | BuildAssetBundleOptions.AssetBundleStripUnityVersion;
            switch (options.compression)
            {
                case "lz4": return always | BuildAssetBundleOptions.ChunkBasedCompression;
                case "none": return always | BuildAssetBundleOptions.UncompressedAssetBundle;
                case "lzma": return always;
                default: throw new ArgumentException("the option compression must be lz4, lzma or none");
            }
        }
    }
}
