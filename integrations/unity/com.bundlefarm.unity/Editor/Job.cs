using System;

namespace Bundlefarm.Editor
{
    /// <summary>The file that $BUNDLEFARM_JOB names.</summary>
    [Serializable]
    public sealed class Job
    {
        public JobOptions options = new JobOptions();
        public JobBundle[] bundles = { };
        public JobBundle[] context = { };
        public string report;
    }

    [Serializable]
    public sealed class JobOptions
    {
        /// <summary>lz4, lzma or none.</summary>
        public string compression = "lz4";
    }

    [Serializable]
    public sealed class JobBundle
    {
        public string name;
        public string[] assets = { };
        public string[] duplicates = { };
        public string[] materials = { };
        public string[] dependencies = { };
        public string output;
    }

    [Serializable]
    public sealed class Report
    {
        public ReportedBundle[] bundles;
    }

    [Serializable]
    public sealed class ReportedBundle
    {
        public string name;
        public string error;
        public uint crc;
    }
}
