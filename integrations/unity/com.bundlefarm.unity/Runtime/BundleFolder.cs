using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

namespace Bundlefarm
{
    /// <summary>Loads assets from a folder of bundles with its manifest.json.</summary>
    public sealed class BundleFolder : IDisposable
    {
        [Serializable]
        sealed class Manifest
        {
            public Entry[] bundles = { };
        }

        [Serializable]
        sealed class Entry
        {
            public string name = "";
            public string file = "";
            public string[] dependencies = { };
            public string[] assets = { };
        }

        readonly string folder;
        readonly Dictionary<string, Entry> byName;
        readonly Dictionary<string, Entry> byAsset = new Dictionary<string, Entry>(StringComparer.OrdinalIgnoreCase);
        readonly Dictionary<string, AssetBundle> open = new Dictionary<string, AssetBundle>();

        public BundleFolder(string folder)
        {
            this.folder = folder;
            Entry[] entries = JsonUtility.FromJson<Manifest>(File.ReadAllText(Path.Combine(folder, "manifest.json"))).bundles;
            byName = entries.ToDictionary(entry => entry.name);
            foreach (Entry entry in entries)
            {
                Array.ForEach(entry.assets, asset => byAsset[asset] = entry);
            }
        }

        /// <param name="asset">Its path in the project, such as Assets/Heroes/Knight.prefab.</param>
        public T Load<T>(string asset) where T : UnityEngine.Object
        {
            return Open(asset).LoadAsset<T>(asset);
        }

        /// <summary>Opens an asset's bundle and all that it needs. SceneManager can then load a scene by its path.</summary>
        public AssetBundle Open(string asset)
        {
            Entry holder;
            if (!byAsset.TryGetValue(asset, out holder))
            {
                throw new KeyNotFoundException("no bundle holds " + asset);
            }
            var seen = new HashSet<string> { holder.name };
            var pending = new Stack<Entry>(new[] { holder });
            while (pending.Count > 0)
            {
                Entry entry = pending.Pop();
                if (!open.ContainsKey(entry.name))
                {
                    AssetBundle bundle = AssetBundle.LoadFromFile(Path.Combine(folder, entry.file));
                    if (bundle == null)
                    {
                        throw new IOException("Unity cannot open " + entry.file);
                    }
                    open.Add(entry.name, bundle);
                }
                foreach (string name in entry.dependencies.Where(seen.Add))
                {
                    pending.Push(byName[name]);
                }
            }
            return open[holder.name];
        }

        /// <summary>Unloads every bundle, and all that was loaded from them.</summary>
        public void Dispose()
        {
            foreach (AssetBundle bundle in open.Values)
            {
                bundle.Unload(true);
            }
            open.Clear();
        }
    }
}
